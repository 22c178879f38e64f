import json
import socket
from unittest import mock

from bdi_core.errors import ErrorCode
from support.archives import FORMAT_DIRECTORIES, read_stored_predictions
from support.cli import run_cli


def test_healthy_server_prints_model():
    model = read_stored_predictions(FORMAT_DIRECTORIES[-1])["finals"].model
    with mock.patch("bdi_client.BDIClient.health", return_value=model):
        result = run_cli("health")
    assert (result.returncode, json.loads(result.stdout)) == (0, model.model_dump())


def test_unresponsive_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        result = run_cli("health", "--url", url, "--timeout", 0.05)
    assert (result.returncode, result.stdout, result.error.code) == (2, "", ErrorCode.TIMEOUT)
