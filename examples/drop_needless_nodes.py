"""An optimisation pass over an onnx_ir model, which acts only on what symshape proves."""

import numpy as np
import onnx
import onnx_ir as ir

import symshape

MODEL = """
    <ir_version: 10, opset_import: ["": 21]>
    rows (float[B, S] x, float[1000] table) => (float[?] picked)
        <int64[1] zero = {0}, int64[1] most = {4096}, int64 first = {0}, int64 last = {999}, int64 one = {1}> {
        found = NonZero(x)
        columns = Gather(found, one)
        capped = Slice(columns, zero, most)
        safe = Clip(capped, first, last)
        picked = Gather(table, safe)
    }"""


class DropNeedlessNodes(ir.passes.InPlacePass):
    """Remove a Slice that keeps everything, and a Clip that no element reaches."""

    def __init__(self, dims: dict[str, tuple[int, int]]) -> None:
        super().__init__()
        self.dims = dims

    def call(self, model: ir.Model) -> ir.passes.PassResult:
        # A strict analysis assumes nothing beyond `dims`, so the model stays right on every input within them.
        analysis = symshape.infer(model, dims=self.dims, strict=True)
        needless = [node for node in model.graph if changes_nothing(analysis, node)]
        for node in needless:
            ir.convenience.replace_all_uses_with(node.outputs, [x for x in node.inputs[:1] if x is not None])
            model.graph.remove(node, safe=True)
        return ir.passes.PassResult(model, modified=bool(needless))


def changes_nothing(analysis: symshape.Analysis, node: ir.Node) -> bool:
    operands = [analysis.values[value.name] for value in node.inputs if value is not None and value.name]
    if node.domain or len(operands) < len(node.inputs) or node.outputs[0].is_graph_output():
        return False
    if node.op_type == "Slice" and len(operands) < 5:  # With no steps, it cannot reverse an axis.
        before, after = operands[0].shape, analysis.shape(node.outputs[0].name or "")
        return before is not None and after is not None and all(analysis.decide(b <= a) for b, a in zip(before, after))
    if node.op_type == "Clip" and len(operands) == 3 and operands[0].dtype == "int64":
        x, low, high = operands
        if x.element_range and low.elements and high.elements:
            least, most = x.element_range
            is_bounded = not (least.is_infinite or most.is_infinite)
            return is_bounded and analysis.decide((low.elements[0] <= least) & (most <= high.elements[0])) is True
    return False


if __name__ == "__main__":
    for longest in (512, 2048):
        model = ir.serde.deserialize_model(onnx.parser.parse_model(MODEL))
        DropNeedlessNodes({"B": (1, 8), "S": (1, longest)})(model)
        check = symshape.infer(model).check({"x": np.eye(3, dtype=np.float32), "table": np.ones(1000, np.float32)})
        print(f"S <= {longest}: {', '.join(node.op_type for node in model.graph)}; runs: {check.ok}")
