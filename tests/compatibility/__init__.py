"""What each release named and stored. docs/contributing.md states the promise."""

from pathlib import Path

RELEASES = Path(__file__).with_name("releases")
DATABASES = ("sqlite", "postgresql")


def released():
    folders = sorted(each for each in RELEASES.iterdir() if each.is_dir())
    assert folders
    return folders
