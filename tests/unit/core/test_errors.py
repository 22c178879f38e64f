import pickle

import pytest

from bdi_core.errors import (
    AuthenticationError,
    BDIError,
    ErrorCode,
    InputError,
    ServerError,
    ServerUnavailableError,
    TooLargeError,
)

DEFAULT_CODES = {
    BDIError: ErrorCode.INTERNAL,
    InputError: ErrorCode.INVALID_INPUT,
    TooLargeError: ErrorCode.LIMIT_EXCEEDED,
    ServerUnavailableError: ErrorCode.CONNECTION_FAILED,
    AuthenticationError: ErrorCode.AUTHENTICATION_FAILED,
    ServerError: ErrorCode.SERVER_FAILED,
}


@pytest.mark.parametrize(("error_class", "code"), DEFAULT_CODES.items())
def test_code_defaults_to_class(error_class, code):
    error = error_class("message")
    assert isinstance(error, BDIError)
    assert (str(error), error.code, error.parameter) == ("message", code, None)


def test_explicit_code_overrides_one_instance():
    assert InputError("message", ErrorCode.INVALID_DATE).code is ErrorCode.INVALID_DATE
    assert InputError("message").code is ErrorCode.INVALID_INPUT


@pytest.mark.parametrize("error_class", DEFAULT_CODES)
def test_pickling_preserves_code_and_parameter(error_class):
    error = error_class("Set `date_order`.", ErrorCode.AMBIGUOUS_DATE, "date_order")
    restored = pickle.loads(pickle.dumps(error))
    assert type(restored) is error_class
    assert restored.code is ErrorCode.AMBIGUOUS_DATE
    assert (str(restored), restored.parameter) == ("Set `date_order`.", "date_order")


def test_code_values_are_lowercase_names():
    assert all(code == code.name.lower() for code in ErrorCode)


def test_input_errors_have_http_status():
    assert issubclass(TooLargeError, InputError)
    assert (InputError.http_status, TooLargeError.http_status) == (400, 413)
