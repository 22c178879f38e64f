"""The environment variables that TorchServe needs, however it is started."""

from pathlib import Path

from bdi_archive.torchserve.java import find_java_home

CONFIG_FILE = Path(__file__).with_name("config.properties")
# If this is set, the launcher stops TorchServe when the parent process with that id exits.
PARENT_PID_VARIABLE = "BDI_PARENT_PID"

_LOG_CONFIG_FILE = Path(__file__).with_name("log4j2.xml")


def build_torchserve_environment(config_file: Path = CONFIG_FILE) -> dict[str, str]:
    """Return the variables that select `config_file`, the logging configuration and Java."""
    return {
        "TS_CONFIG_FILE": str(config_file),
        "BDI_LOG_CONFIG": _LOG_CONFIG_FILE.as_uri(),
        "JAVA_HOME": str(find_java_home()),
    }
