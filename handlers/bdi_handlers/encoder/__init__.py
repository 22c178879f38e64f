"""Tokenizing text and running the encoder on ONNX Runtime."""

from bdi_handlers.encoder.threads import apply_cpu_quota

# Native libraries size their thread pools by the host's CPU count, even in a container.
apply_cpu_quota()
