"""Start TorchServe with bdi.mar, score the example histories through the client, and stop it."""

import tempfile
from pathlib import Path

from bdi_archive.torchserve.server import run_server
from bdi_cli.main import install_signal_handlers
from bdi_cli.output.tables import print_predictions
from bdi_cli.output.terminal import print_to_stderr
from bdi_client import read_histories

install_signal_handlers()
histories = read_histories(Path(__file__).with_name("histories"))

print_to_stderr("Starting TorchServe...")
# Uses a free port and its own directory, so that it cannot conflict with a running server.
with (
    tempfile.TemporaryDirectory() as directory,
    run_server(Path("bdi.mar"), Path(directory)) as server,
    server.create_client() as client,
):
    print_predictions(client.predict_many(histories))
