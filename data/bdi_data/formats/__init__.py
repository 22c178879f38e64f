"""One reader for each supported file format."""
