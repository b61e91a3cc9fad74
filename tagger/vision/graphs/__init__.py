"""ONNX graphs, built in code from published weights."""
