"""ONNX: `.onnx` and `.onnxtxt` files, `onnx.ModelProto` and `onnx_ir.Model`."""

from symshape.frontends.onnx.loading import read_file, read_object

__all__ = ["read_file", "read_object"]
