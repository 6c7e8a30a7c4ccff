"""The current time, and times and durations as people write them."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from hashroot.errors import BadInputError

_UNIT_SECONDS = {
    "y": 31_557_600,  # 365.25 days, so that 20y ends on its anniversary
    "w": 604_800,
    "d": 86_400,
    "h": 3_600,
    "m": 60,
    "s": 1,
}
_UNIT_WORDS = {
    "y": "y yr yrs year years",
    "w": "w wk wks week weeks",
    "d": "d day days",
    "h": "h hr hrs hour hours",
    "m": "m min mins minute minutes",
    "s": "s sec secs second seconds",
}
_UNITS = {
    word: _UNIT_SECONDS[unit] for unit, words in _UNIT_WORDS.items() for word in words.split()
}
_TERM = re.compile(r"([0-9]{1,10})\s*([a-z]+)\s*")
_LONGEST_TEXT = 64
_LONGEST = 100 * _UNIT_SECONDS["y"]


def now() -> datetime:
    return datetime.now(UTC)


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def parse_time(text: str) -> datetime:
    """Read RFC 3339 or a bare date. A time without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInputError(
            "bad_time", f"{text[:64]!r} is not a time; write it like 2030-01-31T12:00:00Z"
        ) from None


@lru_cache(maxsize=64)
def parse_duration(text: str) -> timedelta:
    """Read `90d`, `12h`, `1h30m` or `2 years`."""
    spelled = text.strip().lower()
    terms = _TERM.findall(spelled) if len(spelled) <= _LONGEST_TEXT else []
    if not terms or _TERM.sub("", spelled) or any(unit not in _UNITS for _, unit in terms):
        raise BadInputError(
            "bad_duration", f"{text[:64]!r} is not a duration; write it like 12h, 90d or 5y"
        )
    seconds = sum(int(count) * _UNITS[unit] for count, unit in terms)
    if not 0 < seconds <= _LONGEST:
        raise BadInputError("bad_duration", f"the duration {spelled} is not between 1s and 100y")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    """The exact duration in the largest unit that divides it."""
    seconds = round(duration.total_seconds())
    unit = next(unit for unit in "ydhms" if seconds % _UNIT_SECONDS[unit] == 0)
    return f"{seconds // _UNIT_SECONDS[unit]}{unit}"
