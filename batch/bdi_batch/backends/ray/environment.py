"""The environment variables that keep Ray from contacting any address outside the cluster."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bdi_core.temp_directories import create_temp_directory
from bdi_handlers.encoder.threads import count_usable_cores

OFFLINE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray would still report that reporting is disabled.
    "RAY_USAGE_STATS_REPORT_URL": "",
    # On Linux too, this makes Ray use the loopback address instead of resolving a route to
    # 8.8.8.8. A driver that joins a cluster uses the address of the node that it runs on.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Ray queries Google's metadata server for each TPU that it detects.
    "TPU_VISIBLE_CHIPS": "",
}

_RPC_THREAD_VARIABLES = (
    "RAY_num_server_call_thread",
    "RAY_gcs_server_rpc_client_thread_num",
    "RAY_gcs_server_rpc_server_thread_num",
)
_CORES_PER_RPC_THREAD = 4


@contextmanager
def create_private_environment() -> Iterator[dict[str, str]]:
    """Yield the variables for a loopback cluster with a new token and temporary, private files."""
    with (
        create_temp_directory(remove_on_kill=True) as home_directory,
        create_temp_directory(Path("/tmp"), remove_on_kill=True) as symlink_directory,
    ):
        # Without this file in HOME, Ray queries three cloud providers' metadata servers, even with
        # usage statistics disabled.
        (home_directory / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
        # A Unix socket path is limited to 107 bytes, of which Ray uses about 70.
        (symlink_directory / "ray").symlink_to(home_directory / "ray")
        (home_directory / "ray").mkdir()
        rpc_thread_count = max(count_usable_cores() // _CORES_PER_RPC_THREAD, 1)
        yield OFFLINE_ENVIRONMENT | {
            **dict.fromkeys(_RPC_THREAD_VARIABLES, str(rpc_thread_count)),
            "HOME": str(home_directory),
            "TMPDIR": str(home_directory),
            "RAY_TMPDIR": str(symlink_directory),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
