"""ONNX: `.onnx` and `.onnxtxt` files, `onnx.ModelProto` and `onnx_ir.Model`."""

from symshape.ir import FrontEnd, deferred

FRONT_END = FrontEnd(
    "ONNX",
    (".onnx", ".onnxtxt"),
    deferred(__name__, "loading.read_file"),
    {
        "numpy": deferred(__name__, "runtimes.numpy_runtime.open_program"),
        "onnxruntime": deferred(__name__, "runtimes.ort_runtime.open_program"),
    },
    packages=("onnx", "onnx_ir", "onnx_ml_pb2"),
    objects=("an onnx.ModelProto", "an onnx_ir.Model"),
    read_object=deferred(__name__, "loading.read_object"),
    read_for_command=deferred(__name__, "loading.read_for_command"),
    referee="onnxruntime",
    interpreter="numpy",
    own_reading="onnxruntime",
    write=deferred(__name__, "annotation.write"),
)
