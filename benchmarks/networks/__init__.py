"""The five networks among the samples, built by msc, beside NumPy, PyTorch, ONNX Runtime and OpenVINO."""
