"""OpenVINO IR, versions 10 and 11. Reading a file needs no openvino."""

from symshape.ir import FrontEnd, deferred

FRONT_END = FrontEnd(
    "OpenVINO",
    (".xml",),
    deferred(__name__, "loading.read_file"),
    {"openvino": deferred(__name__, "runtime.OpenVinoRuntime")},
    magic={b"<?xml": "XML; an OpenVINO model must end in .xml"},
    packages=("openvino",),
    objects=("an openvino.Model",),
    read_object=deferred(__name__, "loading.read_object"),
)
