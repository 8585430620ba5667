"""What onnxruntime's optimizer makes of a model, blocked layouts included, has the shapes that it then produces."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import symshape
from tests.frontends.onnx.rules.one_node import faults

CONVOLUTIONS = """
    <ir_version: 10, opset_import: ["": 17]>
    g (float[B, 3, H, W] x) => (y, z) <float[4] scales = {1.0, 1.0, 2.0, 2.0}> {
        a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w1)
        b = Relu(a)
        c = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(b)
        d = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(c, , scales)
        y = Conv(d, w2)
        z = GlobalAveragePool(y)
    }"""


def test_an_optimized_convolutional_network_is_fully_resolved(tmp_path):
    model = onnx.parser.parse_model(CONVOLUTIONS)
    for name, shape in (("w1", (20, 3, 3, 3)), ("w2", (12, 20, 1, 1))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "float32"), name))
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "optimized.onnx"), 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    report = symshape.infer(options.optimized_model_filepath).to_dict()
    assert all(entry["shape"] is not None for entry in report["values"].values())
    for shape in ((1, 3, 3, 4), (2, 3, 9, 14)):
        feeds = {"x": np.ones(shape, "float32")}
        assert not faults(report, feeds, dict(zip("yz", session.run(None, feeds))))
