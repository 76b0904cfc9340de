"""What a network's values, shapes and work come from: an ONNX graph, or a Python function."""
