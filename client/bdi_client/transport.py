"""Sending prediction requests over HTTP, with retries."""

import math
import secrets
import time
from http import HTTPStatus
from typing import NamedTuple

import requests
from urllib3.exceptions import MaxRetryError

from bdi_client.config import ClientConfig
from bdi_client.responses import is_key_rejected, parse_response
from bdi_core import limits
from bdi_core.errors import ErrorCode, ServerError, ServerUnavailableError
from bdi_core.schemas import CACHE_SECRET_HEADER, Prediction, PredictionRequest, Schema

_CONNECT_TIMEOUT_SECONDS = 10
_MIN_ATTEMPT_SECONDS = 0.01
# The delays total about 6 seconds, because `torchserve --start` returns before its port is open.
_MAX_ATTEMPTS = 7
_INITIAL_BACKOFF_SECONDS = 0.1
# TorchServe's statuses for a full queue and for a worker that is restarting.
_RETRYABLE_STATUSES = (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.INSUFFICIENT_STORAGE)


class _Attempt(NamedTuple):
    api_key: str | None
    response: requests.Response


class HttpTransport:
    """A connection pool for one server.

    Args:
        config: The server's URL and credentials.
        timeout: The maximum number of seconds to wait for a response.
    """

    def __init__(self, config: ClientConfig, timeout: float) -> None:
        self._config = config
        self._timeout = timeout
        # The server shares embedding cache entries only between requests with the same secret.
        self._cache_headers = {CACHE_SECRET_HEADER: secrets.token_hex()}
        self._session = requests.Session()
        # Posts for a loopback address must not be sent through a proxy.
        self._session.trust_env = not config.is_local

    def send[T: Schema](self, request: PredictionRequest, schema: type[T]) -> T:
        """Send a request, retrying while the server is starting or busy.

        Args:
            request: The request body.
            schema: The expected type of the response body.

        Returns:
            The validated response body.

        Raises:
            BDIError: If the request is too large, the connection fails or the server returns
                an error.
        """
        return self._send(request, schema, self._cache_headers, self._timeout, deadline=math.inf)

    def send_probe(self, request: PredictionRequest, timeout: float) -> Prediction:
        """Send a request that bypasses the embedding cache.

        Args:
            request: One subject's posts.
            timeout: The maximum number of seconds for all attempts together.

        Returns:
            The prediction.

        Raises:
            BDIError: As in `send`.
        """
        return self._send(request, Prediction, {}, timeout, deadline=time.monotonic() + timeout)

    def close(self) -> None:
        """Close the pooled connections."""
        self._session.close()

    def _send[T: Schema](
        self,
        request: PredictionRequest,
        schema: type[T],
        headers: dict[str, str],
        timeout: float,
        deadline: float,
    ) -> T:
        body = request.model_dump_json(exclude_none=True).encode()
        limits.REQUEST_BYTES.check(len(body))
        url = self._config.url
        try:
            response = self._post_with_retries(body, headers, timeout, deadline)
        except requests.ReadTimeout:
            raise ServerUnavailableError(
                f"The server at {url} did not respond within {timeout:g} s. If it is busy, "
                "increase the timeout; otherwise check its logs/ directory.",
                ErrorCode.TIMEOUT,
                "timeout",
            ) from None
        except requests.exceptions.SSLError:
            raise ServerError(
                f"TLS handshake with {url} failed. For a self-signed certificate, set `ca_file` "
                "or BDI_CA_FILE.",
                ErrorCode.TLS_FAILED,
                "ca_file",
            ) from None
        except requests.RequestException as error:
            raise ServerUnavailableError(
                f"Connection to {url} failed ({type(error).__name__}). "
                "Start a server with `bdi serve`, or set `url` or BDI_URL.",
                ErrorCode.CONNECTION_FAILED,
                "url",
            ) from None
        return parse_response(response, schema, self._config)

    def _post_with_retries(
        self, body: bytes, headers: dict[str, str], timeout: float, deadline: float
    ) -> requests.Response:
        import tenacity  # Imported lazily to keep `import bdi_client` fast.

        def post_before_deadline() -> _Attempt:
            remaining = max(deadline - time.monotonic(), _MIN_ATTEMPT_SECONDS)
            timeouts = min(_CONNECT_TIMEOUT_SECONDS, remaining), min(timeout, remaining)
            return self._post(body, headers, timeouts)

        # Only one retry, since TorchServe gives the same response when a request times out.
        dead_worker_retries = iter([True])
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_connect_failure)
            | tenacity.retry_if_result(self._is_retryable)
            | tenacity.retry_all(
                tenacity.retry_if_result(_reports_dead_worker),
                tenacity.retry_if_result(lambda _: next(dead_worker_retries, False)),
            ),
            stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS)
            | tenacity.stop_before_delay(deadline - time.monotonic()),
            wait=tenacity.wait_exponential(multiplier=_INITIAL_BACKOFF_SECONDS),
            # Return the last response, or raise the last exception.
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(post_before_deadline).response

    def _post(
        self, body: bytes, headers: dict[str, str], timeouts: tuple[float, float]
    ) -> _Attempt:
        api_key = self._config.read_api_key()
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise self._config.build_authentication_error()  # It is not a valid header value.
        response = self._session.post(
            f"{self._config.url}/predictions/bdi",
            data=body,
            headers=headers
            | {"Content-Type": "application/json", "Authorization": f"Bearer {api_key or ''}"},
            timeout=timeouts,
            allow_redirects=False,
            verify=str(self._config.ca_file or "") or None,
        )
        return _Attempt(api_key, response)

    def _is_retryable(self, attempt: _Attempt) -> bool:
        if is_key_rejected(attempt.response):
            # A restart may have replaced the key file since it was read.
            return self._config.read_api_key() != attempt.api_key
        return attempt.response.status_code in _RETRYABLE_STATUSES


def _reports_dead_worker(attempt: _Attempt) -> bool:
    """Return True for the 500 that TorchServe may send, instead of 507, if a worker dies."""
    response = attempt.response
    is_server_error = response.status_code == HTTPStatus.INTERNAL_SERVER_ERROR
    return is_server_error and b"Worker died" in response.content


def _is_connect_failure(error: BaseException) -> bool:
    """Return True if no connection was established, so the server did not get the request."""
    # requests wraps a MaxRetryError for a failure to connect, and a ProtocolError for a later one.
    return (
        isinstance(error, requests.ConnectionError)
        and not isinstance(error, requests.exceptions.SSLError)
        and any(isinstance(cause, MaxRetryError) for cause in error.args)
    )
