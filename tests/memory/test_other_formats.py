"""Plans come from the format-free run, so torch and OpenVINO programs get them too."""

import pytest

import symshape


def test_a_torch_program_with_a_branch_is_planned():
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def forward(self, x):
            y = x.relu().neg().reshape(-1)
            return torch.cond(y.sum() > 0, lambda v: v.sin().cos(), lambda v: v.abs(), (y,))

    shapes = ({0: torch.export.Dim("batch", max=8)},)
    analysis = symshape.infer(torch.export.export(Net(), (torch.ones(3, 4),), dynamic_shapes=shapes))
    document = analysis.plan(1, in_place=True).to_dict()
    assert document["tensors"]["reshape"] == {"view_of": "neg"}
    assert document["tensors"]["neg"]["in_place_of"] == "relu"
    assert [workspace["size"] for workspace in document["workspaces"].values()] == [128]


def test_an_openvino_model_is_planned():
    openvino = pytest.importorskip("openvino")
    ops = openvino.opset13
    x = ops.parameter(openvino.PartialShape([openvino.Dimension(1, 8), 4]), openvino.Type.f32, name="x")
    analysis = symshape.infer(openvino.Model([ops.abs(ops.negative(ops.relu(x)))], [x]))
    assert (analysis.plan(1).arena_bytes, analysis.plan(1, in_place=True).arena_bytes) == (256, 128)


@pytest.mark.parametrize("saved", [False, True])
def test_tied_torch_weights_count_once_and_two_halves_of_one_storage_both_count(tmp_path, saved):
    torch = pytest.importorskip("torch")
    net = torch.nn.Sequential(*[torch.nn.Linear(10, 10, bias=False) for _ in range(3)])
    net[0].weight, net[1].weight = map(torch.nn.Parameter, torch.ones(2, 10, 10))
    net[2].weight = net[0].weight
    program = torch.export.export(net, (torch.ones(1, 10),))
    if saved:
        torch.export.save(program, program := tmp_path / "net.pt2")
    assert symshape.infer(program).plan().to_dict()["constant_bytes"] == 800
