"""Models of the kinds that users pad, as both of torch's exporters write them."""

import io

import numpy as np
import onnx
import pytest

from tests.rewrite.test_static import assert_same

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
functional = torch.nn.functional


class RadiusGraph(torch.nn.Module):
    """Attention over the edges between near points."""

    def __init__(self):
        super().__init__()
        self.message, self.norm = torch.nn.Linear(8, 4), torch.nn.LayerNorm(4)

    def forward(self, x):
        source, target = torch.nonzero(((x[:, None] - x[None]) ** 2).sum(-1) < 3).unbind(1)
        messages = self.norm(self.message(torch.cat([x[source], x[target] - x[source]], 1)))
        index = target[:, None].expand(-1, 4)
        weights = messages.exp()
        weights = weights / torch.zeros_like(x).scatter_add(0, index, weights)[target]
        return torch.zeros_like(x).scatter_reduce(0, index, weights * messages, "amax"), messages.mean(0)


class MaskHead(torch.nn.Module):
    """A second stage, with convolutions over the proposals that are kept."""

    def __init__(self):
        super().__init__()
        layers = torch.nn.Conv2d(1, 2, 1), torch.nn.BatchNorm2d(2), torch.nn.ConvTranspose2d(2, 2, 2, 2)
        self.layers, self.classify = torch.nn.Sequential(*layers), torch.nn.Linear(32, 3)

    def forward(self, x):
        kept = x[x[:, 0] > 0]
        if not torch.jit.is_tracing():
            torch._check(kept.shape[0] != 0)  # torch.export cannot trace BatchNorm without this.
        maps = self.layers(kept.reshape(-1, 1, 2, 2))
        scores, labels = self.classify(maps.flatten(1)).softmax(1).max(1)
        masks = functional.interpolate(maps, size=(6, 6), mode="bilinear")
        keep = scores > 0.36
        return masks[keep], labels[keep]


class Points(torch.nn.Module):
    """Pooling within voxels, and then attention between the points in range."""

    def forward(self, x):
        points = x[(x.abs() < 2).all(1)]
        cells, inverse, counts = torch.unique((points[:, 0] * 2).long(), return_inverse=True, return_counts=True)
        sums = points.new_zeros(cells.shape[0], 4).scatter_add(0, inverse[:, None].expand(-1, 4), points)
        centred = points - (sums / counts[:, None])[inverse]
        return (centred @ points.T).softmax(1) @ points, torch.cat([cells, counts.cumsum(0)])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("kind", [RadiusGraph, MaskHead, Points])
def test_an_export_gives_the_same_results(kind, dynamo):
    torch.manual_seed(0)
    module, example, file = kind().eval(), torch.randn(12, 4), io.BytesIO()
    options = {"input_names": ["x"], "opset_version": 18, "dynamo": dynamo, "verbose": False}
    program = torch.onnx.export(module, (example,), None if dynamo else file, **options)
    model = program.model_proto if dynamo else onnx.load_from_string(file.getvalue())
    x = example.numpy()
    assert_same(model, [{"x": each} for each in (x, x / 9, x + 9, x - 9, 8 * x, np.abs(x))])
