"""The `bdi health` command."""

from typing import Annotated

from typer import Option

from bdi_client.client import HEALTH_TIMEOUT_SECONDS, BDIClient


def health(
    url: Annotated[
        str | None, Option(help="The server's URL. Default: BDI_URL, or the local server.")
    ] = None,
    timeout: Annotated[
        float, Option(help="The maximum number of seconds to wait for the prediction.")
    ] = HEALTH_TIMEOUT_SECONDS,
) -> None:
    """Check that a server can predict, and print its model as JSON. Exit with 2 if it cannot."""
    with BDIClient(url) as client:
        print(client.health(timeout).model_dump_json(indent=2))
