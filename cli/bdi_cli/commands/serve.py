"""The `bdi serve` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bdi_cli.extras import require_extra
from bdi_cli.options.common import DEFAULT_ARCHIVE, DeviceOption, PrecisionOption
from bdi_cli.output.terminal import print_to_stderr
from bdi_client.config import DEFAULT_PORT, KEY_FILE


def serve(
    archive: Annotated[Path, Option(help="The archive to serve.")] = DEFAULT_ARCHIVE,
    port: Annotated[int, Option(min=1, max=65534, help="The port on 127.0.0.1.")] = DEFAULT_PORT,
    precision: PrecisionOption = "auto",
    device: DeviceOption = "auto",
) -> None:
    """Run TorchServe until Ctrl-C. Its key file and logs go in the working directory."""
    require_extra("serve")
    from bdi_archive.torchserve.server import run_server

    print_to_stderr(f"Starting TorchServe with {archive}...")
    with run_server(archive, Path.cwd(), port, precision, device) as server:
        model = server.model
        print_to_stderr(
            f"The server is ready at {server.url} ({model.precision} on {model.device}). "
            f"Its keys are in {KEY_FILE}, and its metrics at {server.metrics_url}/metrics. "
            "Ctrl-C stops it."
        )
        server.wait()
