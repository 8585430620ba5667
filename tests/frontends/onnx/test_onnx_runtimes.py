import numpy as np
import pytest

import symshape
from symshape.errors import LoadError
from symshape.files import DataFolder
from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime
from symshape.frontends.onnx.runtimes.ort_runtime import OnnxRuntime
from symshape.runtime.interface import NoKernelError, Observer, RefusedError, TooCostlyError
from tests.texts import parsed

BOTH = pytest.mark.parametrize("runtime", [NumpyRuntime, OnnxRuntime])
X = {"x": np.float32([1, 0, 2])}
LOOP = """g (float[N] x, int64 trips) => (y, stack) {
    y, stack = Loop(trips, "", x) <body = b (int64 i, bool go, float[?] s) => (bool on, float[?] t, float[?] each) {
        on = Identity(go)
        t = Concat<axis=0>(s, x)
        each = Neg(x)
    }>
}"""


class Log(Observer):
    def __init__(self):
        self.events = []

    def value(self, path, value):
        self.events.append((path, np.shape(value)))

    def enter(self, body):
        self.events.append(f"enter {body}")

    def leave(self, body):
        self.events.append(f"leave {body}")


def events(runtime, inputs):
    log = Log()
    runtime.run(inputs, log)
    return log.events


@BOTH
def test_unsorted_nodes_run_after_their_producers(runtime):
    model = parsed("g (float[N] x) => (z) { z = NonZero(y)\n y = Neg(x) }")
    assert events(runtime(model), X) == [("x", (3,)), ("y", (3,)), ("z", (1, 2))]


def test_each_iteration_is_observed_apart():
    seen = events(NumpyRuntime(parsed(LOOP)), {**X, "trips": np.array(2)})
    kept = [event for event in seen if isinstance(event, str) or event[0] in ("Loop_0/body/t", "stack")]
    trips = [["enter Loop_0/body", ("Loop_0/body/t", (length,)), "leave Loop_0/body"] for length in (6, 9)]
    assert kept == [*trips[0], *trips[1], ("stack", (2, 3))]


@BOTH
def test_the_observer_shapes_what_no_trips_stack(runtime):
    log = Log()
    log.empty_stack = lambda path, guess: np.zeros((0, 3), guess.dtype)
    runtime(parsed(LOOP)).run({**X, "trips": np.array(0)}, log)
    assert log.events[-1] == ("stack", (0, 3))


def test_bodies_of_nodes_with_one_name_get_different_paths():
    branches = "<then_branch = t () => (a) { a = Neg(x) }, else_branch = e () => (b) { b = Abs(x) }>"
    model = parsed(f"g (float[N] x, bool c) => (y, z) {{ [same] y = If(c) {branches}\n [same] z = If(c) {branches} }}")
    paths = [event[0] for event in events(NumpyRuntime(model), {**X, "c": np.array(True)})]
    assert {"same/then_branch/a", "same_1/then_branch/a"} <= set(paths)


def test_scan_follows_axes_and_directions():
    model = parsed("""g (float[2] s, float[2, N] x) => (total, sums) {
        total, sums = Scan(s, x) <num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1],
            scan_output_axes=[1],
            body = b (old, column) => (new, each) { new = Add(old, column)\n each = Identity(new) }>
    }""")
    results = NumpyRuntime(model).run({"s": np.float32([0, 0]), "x": np.float32([[1, 2], [3, 4]])})
    assert results["sums"].tolist() == [[2, 3], [4, 7]]


def test_sequences_and_optionals_flow_through_bodies():
    model = parsed("""g (float[N] x) => (y) {
        parts = SplitToSequence(x)
        boxed = Optional(parts)
        opened = OptionalGetElement(boxed)
        mapped = SequenceMap(opened, x) <body = b (part, whole) => (out) { out = Mul(part, whole) }>
        y = ConcatFromSequence<axis=0, new_axis=1>(mapped)
    }""")
    assert NumpyRuntime(model).run(X)["y"].tolist() == [[1, 0, 2], [0, 0, 0], [2, 0, 4]]


def test_a_local_function_gets_its_callers_attributes_and_its_own_defaults():
    model = parsed("""g (float[N] x) => (y, z) { y = my.Flat<at=0>(x)\n z = my.Flat(x) }
        <domain: "my", opset_import: ["": 18]> Flat <at: int = 1> (a) => (b) { b = Flatten<axis: int = @at>(a) }""")
    assert [value.shape for value in NumpyRuntime(model).run(X).values()] == [(1, 3), (3, 1)]


def test_two_calls_draw_different_numbers_and_a_run_repeats():
    model = parsed("""g (float[N] x) => (y, z) { y = my.Draw(x)\n z = my.Draw(x) }
        <domain: "my", opset_import: ["": 18]> Draw (a) => (b) { b = RandomUniformLike(a) }""")
    runtime = NumpyRuntime(model)
    first = runtime.run(X)
    assert (first["y"] != first["z"]).all()
    np.testing.assert_equal(runtime.run(X), first)


def test_a_users_kernel_gets_arrays_and_attributes():
    model = parsed("g (float[N] x) => (y) { y = my.Repeat<times=2>(x) }")
    runtime = NumpyRuntime(model, kernels={("my", "Repeat"): lambda x, times: np.repeat(x, times)})
    assert runtime.run(X)["y"].shape == (6,)


def test_later_nodes_read_what_was_placed():
    model = parsed("g (float[N] x) => (z) { y = Neg(x)\n z = Neg(y) }")
    results = NumpyRuntime(model).run(X, place=lambda path, value: value * 0 if path == "y" else value)
    assert not results["z"].any()


def test_a_contrib_operator_runs_in_onnxruntime_and_says_so():
    runtime = NumpyRuntime(parsed("g (float[N] x) => (y) { y = com.microsoft.BiasGelu(x, x) }"))
    assert runtime.run(X)["y"].shape == (3,)
    assert runtime.notes == {"com.microsoft.BiasGelu ran in onnxruntime"}


@BOTH
@pytest.mark.parametrize(
    ("node", "error", "operator"),
    [("my.Mystery(x)", NoKernelError, "my.Mystery"), ("Reshape(x, two)", RefusedError, "Reshape")],
)
def test_a_failure_names_its_node_and_its_kind(runtime, node, error, operator):
    with pytest.raises(error) as caught:
        runtime(parsed(f"g (float[N] x) => (y) <int64[1] two = {{2}}> {{ [culprit] y = {node} }}")).run(X)
    assert (caught.value.node, caught.value.operator) == ("culprit", operator)


def test_a_huge_tensor_stops_the_run():
    model = parsed("g () => (y) <int64[1] size = {1000000000000}> { y = ConstantOfShape(size) }")
    with pytest.raises(TooCostlyError, match="too large"):
        NumpyRuntime(model).run({})


def test_a_cycle_is_named():
    with pytest.raises(LoadError, match="cycle"):
        NumpyRuntime(parsed("g () => (y) { y = Neg(z)\n z = Neg(y) }"))


def test_an_observers_own_error_is_not_blamed_on_the_loop():
    log = Log()
    log.enter = lambda body: 1 / 0
    with pytest.raises(ZeroDivisionError):
        NumpyRuntime(parsed(LOOP)).run({**X, "trips": np.array(1)}, log)


def with_external_weights(**entries):
    model = parsed("g () => (y) { y = Identity(w) }")
    weights = model.graph.initializer.add(name="w", dims=[2, 2], data_type=1, data_location=1)
    for key, value in entries.items():
        weights.external_data.add(key=key, value=value)
    return model


@BOTH
@pytest.mark.parametrize(("location", "is_read"), [("w.bin", True), ("absent.bin", False), ("../w.bin", False)])
def test_weights_are_read_from_the_models_folder_or_made_up(runtime, location, is_read, tmp_path):
    (tmp_path / "model").mkdir()
    for folder in (tmp_path, tmp_path / "model"):
        np.full(4, 7, np.float32).tofile(folder / "w.bin")
    loaded = runtime(with_external_weights(location=location), DataFolder.of(str(tmp_path / "model" / "m.onnx")))
    assert (loaded.run({})["y"] == 7).all() == is_read
    assert ("weights that are missing were made up" in loaded.notes) != is_read


def test_a_truncated_weights_file_is_an_error(tmp_path):
    (tmp_path / "w.bin").write_bytes(b"abc")
    with pytest.raises(LoadError, match="does not hold 16 bytes"):
        NumpyRuntime(with_external_weights(location="w.bin", length="16"), DataFolder.of(str(tmp_path / "m.onnx")))


@pytest.mark.parametrize("declared, shapes", [("float[1,1,H,W]", {}), ("float[N]", {"x": [1, 1, "H", "W"]})])
def test_onnxruntime_loads_a_resize_to_the_size_of_an_input(declared, shapes):
    model = parsed(f"""g ({declared} x) => (y) <float[1,1,2,2] grid = {{1, 2, 3, 4}}, int64[2] front = {{1, 1}}> {{
        back = Shape<start=2, end=4>(x)
        sizes = Concat<axis=0>(front, back)
        y = Resize(grid, "", "", sizes)
    }}""")
    check = symshape.infer(model, shapes=shapes).check({"x": np.ones((1, 1, 3, 5), np.float32)}, runtime="onnxruntime")
    assert (check.ok, check.sizes) == (True, {"H": 3, "W": 5})


def test_onnxruntime_sees_a_change_behind_a_read_only_input():
    runtime, base = OnnxRuntime(parsed("g (float[N] x) => (y) { y = Neg(x) }")), np.float32([1])
    view = np.broadcast_to(base, 2)
    runtime.run({"x": view})
    base[0] = 2
    assert runtime.run({"x": view})["y"].tolist() == [-2, -2]
