"""OpenVINO IR, versions 10 and 11. Reading a file needs no openvino."""

from symshape.frontends.openvino.loading import read_file, read_object

__all__ = ["read_file", "read_object"]
