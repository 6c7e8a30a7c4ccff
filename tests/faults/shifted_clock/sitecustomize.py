"""On PYTHONPATH, this shifts a process's clock by the days in the file that DAYS_AHEAD names."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hashroot import clock

_DAYS_AHEAD = Path(os.environ["DAYS_AHEAD"])

clock.now = lambda: datetime.now(UTC) + timedelta(days=float(_DAYS_AHEAD.read_text()))
