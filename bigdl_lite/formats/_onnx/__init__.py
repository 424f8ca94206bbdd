"""Exports to ONNX by translating a recording's ops, so that a layer needs no code of its own."""
