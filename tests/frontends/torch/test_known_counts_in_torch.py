import pytest

import symshape

torch = pytest.importorskip("torch")

from tests.frontends.torch.test_exported_programs import assert_checks, export  # noqa: E402


def histogram(x):
    labels = x.argmax(1)
    counts = torch.zeros(8, dtype=torch.long).scatter_add_(0, labels, torch.ones_like(labels))
    return torch.arange((counts + counts).sum())


def gates(x):
    return (torch.zeros_like(x).scatter(1, x.topk(2)[1], 1.0).t() > 0).nonzero()


def overwritten_through_a_view(x):
    gate = torch.zeros_like(x).scatter(1, x.topk(2)[1], 1.0)
    gate.view(-1).add_(1)
    return gate.nonzero()


def off_diagonal(x):
    mask, each = torch.ones(x.shape[0], x.shape[0], dtype=torch.bool), torch.arange(x.shape[0])
    mask[each, each] = False
    return mask.nonzero()


def causal(x):
    return (torch.full((x.shape[0], x.shape[0]), float("-inf")).triu(1) == 0).nonzero()


@pytest.mark.parametrize(
    ("forward", "most"),
    [(histogram, 200), (gates, 200), (overwritten_through_a_view, 800), (off_diagonal, 9900), (causal, 5050)],
)
def test_the_bound_is_reached(forward, most):
    analysis, x = symshape.infer(export(forward, torch.rand(5, 8))), torch.rand(100, 8)
    assert analysis.max_shape(analysis.to_dict()["outputs"][0])[0] == len(forward(x)) == most
    assert_checks(analysis, x.numpy(), x[:2].numpy())
