"""The exit codes of the `bdi` command."""

EXIT_PARTIAL_FAILURE = 1  # Some subjects failed, and the results of the others were written.
EXIT_USER_ERROR = 2
