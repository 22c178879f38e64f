"""Converting HTTP responses to schemas and errors."""

from http import HTTPStatus

from pydantic import ValidationError
from requests import Response

from bdi_client.config import ClientConfig
from bdi_core.errors import (
    BDIError,
    ErrorCode,
    InputError,
    ServerError,
    ServerUnavailableError,
    TooLargeError,
)
from bdi_core.schemas import ErrorResponse, Schema


def parse_response[T: Schema](response: Response, schema: type[T], config: ClientConfig) -> T:
    """Parse a successful response, or raise the error that an unsuccessful one represents.

    Args:
        response: The HTTP response.
        schema: The expected type of its body.
        config: The settings that the request was sent with, for error messages.

    Returns:
        The validated body.

    Raises:
        BDIError: If the status is not 200, or the body does not match `schema`.
    """
    if response.status_code != HTTPStatus.OK:
        raise _build_error(response, config)
    try:
        return schema.model_validate_json(response.content)
    except ValidationError:
        raise _build_unexpected_response_error(response, config) from None


def convert_input_error(body: ErrorResponse) -> InputError:
    """Return the exception for `body`, the server's rejection of a request or of one history."""
    if body.code == TooLargeError.http_status:
        return TooLargeError(body.message, ErrorCode.LIMIT_EXCEEDED)
    return InputError(body.message, ErrorCode.INVALID_REQUEST)


def is_key_rejected(response: Response) -> bool:
    """Return True if `response` rejects the API key. TorchServe uses status 400, not 401."""
    body = None if response.ok else _parse_error_body(response)
    return body is not None and body.type == "InvalidKeyException"


def _build_error(response: Response, config: ClientConfig) -> BDIError:
    if is_key_rejected(response):
        return config.build_authentication_error()
    status, body = response.status_code, _parse_error_body(response)
    if body is None:
        if status == TooLargeError.http_status:
            return TooLargeError(
                "The request exceeds the server's max_request_size. Increase that setting, or use "
                "a shorter period of the history.",
                ErrorCode.LIMIT_EXCEEDED,
            )
        return _build_unexpected_response_error(response, config)
    if body.type == "ModelNotFoundException":
        return ServerError(
            f"The server at {config.url} has no model: its archive is missing or corrupt. "
            "See logs/ts_log.log, or start it with `bdi serve`, which verifies the archive.",
            ErrorCode.MODEL_LOAD_FAILED,
        )
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return ServerUnavailableError(
            f"The server at {config.url} is overloaded: its queue is full. "
            "Retry later, or with fewer concurrent clients.",
            ErrorCode.QUEUE_FULL,
        )
    if status in (InputError.http_status, TooLargeError.http_status):
        return convert_input_error(body)
    return ServerError(
        f"The server at {config.url} failed (HTTP {status}): {body.message}",
        ErrorCode.SERVER_FAILED,
    )


def _build_unexpected_response_error(response: Response, config: ClientConfig) -> ServerError:
    # The message omits the body, in which another program might have echoed the posts.
    return ServerError(
        f"The response from {config.url} (HTTP {response.status_code}) is not from a BDI server. "
        "Check the host and port in `url` or BDI_URL.",
        ErrorCode.UNEXPECTED_RESPONSE,
        "url",
    )


def _parse_error_body(response: Response) -> ErrorResponse | None:
    try:
        return ErrorResponse.model_validate_json(response.content)
    except ValidationError:
        return None
