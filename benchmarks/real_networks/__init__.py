"""Prediction and SGD steps on real networks, beside PyTorch, ONNX Runtime, OpenVINO and ncnn."""
