"""Programs that are sized by `UpperBoundsPass` run in ExecuTorch's own runtime."""

import pytest

import symshape

torch = pytest.importorskip("torch")
pytest.importorskip("executorch.exir")

from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower  # noqa: E402
from executorch.runtime import Runtime  # noqa: E402

Dim, nn = torch.export.Dim, torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


class Net(nn.Module):
    """A function of some layers and the inputs."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


def noise(*shapes):
    generator = torch.Generator().manual_seed(0)
    return tuple(torch.randn(shape, generator=generator) for shape in shapes)


def exported(net, inputs, *dims):
    """Gives a function that exports afresh: a program with sizes from data cannot be lowered twice."""
    return lambda: torch.export.export(net.eval(), inputs, dynamic_shapes=(dims,))


class Lowered:
    def __init__(self, net, edge, *arguments, **options):
        config = ExecutorchBackendConfig(sym_shape_eval_pass=symshape.executorch.UpperBoundsPass(*arguments, **options))
        program = edge.to_executorch(config)
        self.net, self.arena = net, arena_of(program)
        self.program = Runtime.get().load_program(program.buffer)

    def runs(self, *inputs):
        """False if the runtime gives an error. A result must be the module's own."""
        try:
            found = self.program.load_method("forward").execute(inputs)
        except RuntimeError:
            return False
        with torch.no_grad():
            torch.testing.assert_close(found, torch.utils._pytree.tree_leaves(self.net(*inputs)), atol=1e-4, rtol=1e-4)
        return True


def arena_of(program):
    return sum(program.executorch_program.execution_plan[0].non_const_buffer_sizes)


def stock_arena(program):
    return arena_of(to_edge(program()).to_executorch())


def attend(linear, x, past):
    keys = torch.cat([past, linear(x)], 1)
    return (x @ keys.transpose(1, 2)).softmax(-1) @ keys, keys


def test_a_kv_step_runs_at_every_split_of_its_context():
    net = Net(attend, nn.Linear(16, 16))
    program = exported(net, noise((1, 3, 16), (1, 5, 16)), {1: Dim("S", min=1, max=512)}, {1: Dim("P", max=511)})
    lowered = Lowered(net, to_edge(program()), assume=["S + P <= 512"])
    assert lowered.arena < 0.55 * stock_arena(program)
    fitting, outside = [(1, 0), (1, 511), (512, 0), (256, 256), (511, 1)], [(2, 511), (512, 511), (513, 0), (1, 512)]
    assert [(s, p) for s, p in outside + fitting if lowered.runs(*noise((1, s, 16), (1, p, 16)))] == fitting


def test_a_mask_and_its_complement_take_one_tensor():
    net = Net(lambda x: torch.cat([x[x[:, 0] > 0], x[~(x[:, 0] > 0)]]).double())
    program = exported(net, noise((9, 8)), {0: Dim("N", min=1, max=300)})
    lowered = Lowered(net, to_edge(program()))
    assert lowered.arena < 0.75 * stock_arena(program)
    (x,) = noise((300, 8))
    assert all(map(lowered.runs, (x[:1], x, x.abs(), -x.abs())))
    assert not lowered.runs(*noise((301, 8)))


def test_a_bound_on_a_product_shrinks_the_arena():
    net = Net(lambda up, down, x: down(up(x).relu()) + x, nn.Linear(8, 32), nn.Linear(32, 8))
    program = exported(net, noise((2, 3, 8)), {0: Dim("B", min=1, max=8), 1: Dim("S", min=1, max=512)})
    lowered = Lowered(net, to_edge(program()), assume="B*S <= 512")
    assert lowered.arena * 8 <= stock_arena(program)
    fitting, outside = [(1, 1), (8, 64), (1, 512), (3, 170), (7, 73)], [(8, 65), (2, 257), (8, 512)]
    assert [sizes for sizes in outside + fitting if lowered.runs(*noise((*sizes, 8)))] == fitting


def test_a_transformer_block_runs_under_a_budget_of_tokens():
    def block(embedding, linear, norm, tokens):
        h = norm(embedding(tokens))
        heads = linear(h).view(*tokens.shape, 2, 8).transpose(1, 2)
        mixed = nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        return mixed.transpose(1, 2).reshape(h.shape) + h, h.topk(2)[0], h.argmax(-1), h.mean(1)

    net = Net(block, nn.Embedding(9, 16), nn.Linear(16, 16), nn.LayerNorm(16))
    program = exported(net, (torch.ones(3, 5).long(),), {0: Dim("B", min=1, max=8), 1: Dim("S", min=1, max=64)})
    edge = to_edge(program(), compile_config=EdgeCompileConfig(_check_ir_validity=False))
    lowered = Lowered(net, edge, assume="B*S <= 64")
    fitting = [(1, 1), (8, 8), (1, 64), (3, 21)]
    tokens = {(b, s): torch.arange(b * s).view(b, s) % 9 for b, s in [(8, 9), *fitting]}
    assert [sizes for sizes in tokens if lowered.runs(tokens[sizes])] == fitting


def test_a_dim_that_lowering_fixed_is_warned_of():
    net = Net(lambda x: x + 1)
    edge = to_edge(exported(net, noise((3,)), {0: Dim("N", max=9)})())
    (x,) = [node.meta["val"] for node in edge.exported_program().graph.nodes if node.name == "inputs_0"]
    assert int(x.shape[0]) == 3  # Asking for the number is how a careless pass adds the guard.
    with pytest.warns(UserWarning, match="fixed axis 0 of 'inputs_0' at 3"):
        assert Lowered(net, edge).runs(*noise((3,)))


@pytest.mark.parametrize(
    ("other", "guard", "warning", "error"),
    [
        (5, lambda n, m: n + m == 8, "tied (M == 8 - N|N == 8 - M)", "replaced (M with 8 - N|N with 8 - M)"),
        (3, lambda n, m: n == m, "tied (M == N|N == M)", "replaced (M with N|N with M)"),
        (5, lambda n, m: n == 3, "fixed axis 0 of 'inputs_0' at 3", "replaced N with 3"),
    ],
)
def test_bounding_a_dim_that_lowering_replaced_names_the_guard(other, guard, warning, error):
    net = Net(lambda x, y: torch.cat([x, y]))
    edge = to_edge(exported(net, noise((3,), (other,)), {0: Dim("N", max=9)}, {0: Dim("M", max=9)})())
    assert guard(*[node.meta["val"].shape[0] for node in edge.exported_program().graph.find_nodes(op="placeholder")])
    with pytest.warns(UserWarning, match=warning), pytest.raises(symshape.SymshapeError, match=error):
        Lowered(net, edge, assume=["N + M <= 10"])


@pytest.mark.filterwarnings("error:lowering has")
def test_dims_that_the_export_relates_are_not_blamed_on_lowering():
    net, n = Net(lambda x, y, z: x + y[1:] + z), Dim("L", max=9)
    edge = to_edge(exported(net, noise((3,), (4,), (3,)), {0: n}, {0: n + 1}, {0: n})())
    assert Lowered(net, edge, assume=["L <= 5"]).runs(*noise((5,), (6,), (5,)))


def test_guards_from_lowering_do_not_shrink_a_buffer():
    net = Net(lambda a, b, x: b(a(x).relu()), nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(4, 4, 3, stride=2, padding=1))
    program = exported(net, noise((1, 3, 8, 8)), {2: Dim("H", min=4, max=96), 3: Dim("W", min=4, max=96)})
    edge = to_edge(program())
    assert "<= 20480" in edge.exported_program()._guards_code[0]  # Choosing a kernel has bounded 4*H*W.
    analysis = symshape.infer(edge.exported_program())
    assert (analysis.interval("H*W"), analysis.notes) == ((16, 96 * 96), ())
    lowered = Lowered(net, edge, {("inputs_0", 2): (2, 100)})
    fitting = [(2, 4), (100, 96), (100, 4), (5, 95)]
    assert [sides for sides in [(101, 96), *fitting] if lowered.runs(*noise((1, 3, *sides)))] == fitting


def test_branches_and_results_that_nothing_reads_are_sized():
    def choose(x, y):
        both = torch.cat([x, y])
        return torch.cond(both.sum() > 0, lambda v: v.max(1)[0] + 1, lambda v: torch.cat([v, v], 1).sum(1), (both,))

    net = Net(choose)
    program = exported(net, noise((3, 4), (5, 4)), {0: Dim("N", max=100)}, {0: Dim("M", max=100)})
    lowered = Lowered(net, to_edge(program()), assume=["N + M <= 100"])
    assert lowered.arena < 0.7 * stock_arena(program)
    assert all(lowered.runs(sign * torch.ones(n, 4), torch.zeros(100 - n, 4)) for sign in (1, -1) for n in (1, 99))


def test_a_size_from_data_keeps_the_bound_that_was_checked_and_takes_one_that_is_assumed():
    def select(x):
        found = x[x > 0]
        torch._check(found.shape[0] <= 10)
        return found + 1

    net = Net(select)
    program = exported(net, noise((5,)), {0: Dim("N", max=1000)})
    checked, assumed = Lowered(net, to_edge(program())), Lowered(net, to_edge(program()), {"index": (0, 4)})
    assert assumed.arena <= checked.arena <= stock_arena(program)
    ones = [(torch.arange(1000) < count).float() for count in (0, 4, 5, 10, 11)]
    assert [sum(map(lowered.runs, ones)) for lowered in (checked, assumed)] == [4, 2]


def test_an_unbounded_size_is_named_and_may_be_bounded_in_the_pass():
    net = Net(lambda x: x.nonzero())
    program = exported(net, noise((5,)), {0: Dim("N")})
    with pytest.raises(Exception, match=r'nothing bounds N .*dims=\{"N": \(0, N\)\}'):
        Lowered(net, to_edge(program()))
    assert Lowered(net, to_edge(program()), {"N": (1, 50)}).runs(torch.ones(50))


def test_a_delegate_is_sized_by_the_formulas_that_torch_recorded():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    net = Net(lambda linear, x, y: linear(torch.cat([x, y])).cumsum(0), nn.Linear(8, 64))
    program = exported(net, noise((3, 8), (5, 8)), {0: Dim("N", min=1, max=100)}, {0: Dim("M", min=1, max=100)})
    stock, edge = (to_edge_transform_and_lower(program(), partitioner=[XnnpackPartitioner()]) for _ in range(2))
    lowered = Lowered(net, edge, assume=["N + M <= 100"])
    assert lowered.arena < 0.6 * arena_of(stock.to_executorch())
    fitting = [(1, 1), (1, 99), (99, 1)]
    assert [(n, m) for n, m in [(51, 50), *fitting] if lowered.runs(*noise((n, 8), (m, 8)))] == fitting
