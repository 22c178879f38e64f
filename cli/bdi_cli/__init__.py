"""The `bdi` command: it parses arguments and prints."""
