"""Exporting a pretrained encoder as the ONNX graphs that are served."""
