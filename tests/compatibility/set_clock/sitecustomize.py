"""On PYTHONPATH, moves Hashroot's clock in a command and in every process that it starts."""

import os
from datetime import UTC, datetime, timedelta

from hashroot import clock

_AHEAD = timedelta(seconds=float(os.environ["SECONDS_AHEAD"]))

clock.now = lambda: datetime.now(UTC) + _AHEAD
