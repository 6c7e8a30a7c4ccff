"""The published test vectors, which lie beside the checkout or nowhere."""

import pytest

from tests.support import CHECKOUT

_FOLDER = CHECKOUT.parent / "shared" / "vectors"
_MISSING = f"The published test vectors are not in {_FOLDER}."


def folder():
    """Skips the calling test if there are none."""
    if not _FOLDER.is_dir():
        pytest.skip(_MISSING)
    return _FOLDER


def parametrize(names, read):
    """For parameters that `read` takes from the vectors. A skip there would take the whole file."""
    if _FOLDER.is_dir():
        return pytest.mark.parametrize(names, read())
    return pytest.mark.skip(reason=_MISSING)
