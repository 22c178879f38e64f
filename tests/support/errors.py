"""Asserting on errors by their code."""

from contextlib import contextmanager

import pytest

from bdi_core.errors import BDIError


@contextmanager
def expect_error(code, parameter=None, *, mentions=()):
    """Expect a BDIError with `code` and `parameter`, whose message has each value in `mentions`."""
    with pytest.raises(BDIError) as raised:
        yield raised
    assert raised.value.code == code, raised.value
    assert parameter in (None, raised.value.parameter), raised.value
    for value in [mentions] if isinstance(mentions, str) else mentions:
        assert str(value) in str(raised.value)
