"""Loading pretrained encoders and reading their weights."""
