"""Bytes to plain values and back: YAML, tables, units, and image, video and ONNX files."""
