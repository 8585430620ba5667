"""Small torch modules of the common kinds, for every front end to convert. Import it after `importorskip("torch")`."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import nn

WIDTH, HEADS, VOCABULARY = 32, 4, 50
HEAD_WIDTH = WIDTH // HEADS


def split_heads(x, heads=HEADS):
    return x.view(x.shape[0], x.shape[1], heads, HEAD_WIDTH).transpose(1, 2)


def join_heads(x):
    return x.transpose(1, 2).reshape(x.shape[0], x.shape[2], WIDTH)


class EncoderLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x, bias=None):
        q, k, v = (split_heads(part) for part in self.qkv(x).chunk(3, dim=-1))
        scores = q @ k.transpose(-1, -2) / HEAD_WIDTH**0.5
        if bias is not None:
            scores = scores + bias
        x = self.first_norm(x + self.out(join_heads(scores.softmax(-1) @ v)))
        return self.second_norm(x + self.mlp(x))


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(512, WIDTH)
        self.register_buffer("position_ids", torch.arange(512)[None], persistent=False)
        self.layer, self.pooler = EncoderLayer(), nn.Linear(WIDTH, WIDTH)

    def forward(self, input_ids, attention_mask):
        x = self.words(input_ids) + self.positions(self.position_ids[:, : input_ids.shape[1]])
        x = self.layer(x, (1.0 - attention_mask[:, None, None, :].to(x.dtype)) * -1e4)
        return x, torch.tanh(self.pooler(x[:, 0]))


class Llama(nn.Module):
    """One decoder layer with rotary positions, grouped queries and a KV cache."""

    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.q, self.k, self.v = (nn.Linear(WIDTH, width, bias=False) for width in (WIDTH, WIDTH // 2, WIDTH // 2))
        self.out, self.gate, self.up, self.down = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.register_buffer("frequencies", 1e4 ** -(torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH), persistent=False)

    @staticmethod
    def norm(x):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)

    @staticmethod
    def rotate(x, angles):
        half = HEAD_WIDTH // 2
        return x * angles.cos() + torch.cat((-x[..., half:], x[..., :half]), dim=-1) * angles.sin()

    @staticmethod
    def share(x):
        batch, heads, length, _ = x.shape
        return x[:, :, None].expand(batch, heads, 2, length, HEAD_WIDTH).reshape(batch, HEADS, length, HEAD_WIDTH)

    def forward(self, input_ids, past_key, past_value):
        past, total = past_key.shape[2], past_key.shape[2] + input_ids.shape[1]
        positions = torch.arange(past, total)
        angles = positions[:, None].float() * self.frequencies
        angles = torch.cat((angles, angles), dim=-1)
        x = self.words(input_ids)
        h = self.norm(x)
        q = self.rotate(split_heads(self.q(h)), angles)
        key = torch.cat((past_key, self.rotate(split_heads(self.k(h), HEADS // 2), angles)), dim=2)
        value = torch.cat((past_value, split_heads(self.v(h), HEADS // 2)), dim=2)
        visible = torch.arange(total) <= positions[:, None]
        x = x + self.out(join_heads(F.scaled_dot_product_attention(q, self.share(key), self.share(value), visible)))
        h = self.norm(x)
        return self.head(x + self.down(F.silu(self.gate(h)) * self.up(h))), key, value


def convolution(inputs, outputs, kernel=3, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 4, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(convolution(4, 8, 3, 2), nn.ReLU(inplace=True), convolution(8, 8))
        self.shortcut, self.head = convolution(4, 8, 1, 2), nn.Linear(8, 10)

    def forward(self, image):
        x = self.stem(image)
        features = self.block(x)
        features += self.shortcut(x)
        features = features.relu()
        return features, self.head(F.adaptive_avg_pool2d(features, 1).flatten(1))


class ViT(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.layer, self.head = nn.Conv2d(3, WIDTH, 8, 8), EncoderLayer(), nn.Linear(WIDTH, 10)
        self.token, self.grid = nn.Parameter(torch.randn(1, 1, WIDTH)), nn.Parameter(torch.randn(1, WIDTH, 4, 4))

    def forward(self, image):
        x = self.patches(image)
        x = x + F.interpolate(self.grid, size=x.shape[2:], mode="bilinear", align_corners=False)
        x = torch.cat((self.token.expand(x.shape[0], -1, -1), x.flatten(2).transpose(1, 2)), dim=1)
        x = self.layer(x)
        return x, self.head(x[:, 0])


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top, self.middle, self.bottom = convolution(3, 4), convolution(4, 8), convolution(8, 8)
        self.up, self.merge = nn.ConvTranspose2d(8, 8, 2, 2), convolution(16, 4)
        self.norm, self.head = nn.GroupNorm(2, 8), nn.Conv2d(8, 2, 1)

    def forward(self, image):
        top = self.top(image).relu()
        middle = self.middle(F.max_pool2d(top, 2)).relu()
        x = self.up(self.bottom(F.max_pool2d(middle, 2)).relu())
        x = F.pad(x, (0, middle.shape[3] - x.shape[3], 0, middle.shape[2] - x.shape[2]))
        x = self.merge(torch.cat((middle, x), dim=1)).relu()
        x = F.interpolate(x, size=top.shape[2:], mode="nearest")
        return self.head(self.norm(torch.cat((top, x), dim=1)))


class MoeDispatch(nn.Module):
    """Each token goes to the one expert that the router likes best."""

    def __init__(self):
        super().__init__()
        self.router = nn.Linear(WIDTH, 3)
        self.experts = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def forward(self, hidden):
        tokens = hidden.reshape(-1, WIDTH)
        choice = self.router(tokens).argmax(-1)
        mixed, routed = torch.zeros_like(tokens), []
        for number, expert in enumerate(self.experts):
            rows = torch.nonzero(choice == number)[:, 0]
            routed.append(expert(tokens[rows]))
            mixed = mixed.index_put((rows,), routed[-1])
        return mixed.view_as(hidden), torch.cat(routed)


class DetectionPostProcessing(nn.Module):
    """Keeps the confident boxes, drops the tiny ones and sorts the rest."""

    def forward(self, boxes, logits):
        scores, labels = logits.sigmoid().max(dim=1)
        confident = scores > 0.6
        boxes, scores, labels = boxes[confident], scores[confident], labels[confident]
        corners = torch.cat((boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2), dim=1).clamp(min=0)
        large = torch.nonzero((corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1]) > 0.01)[:, 0]
        scores, order = scores[large].sort(descending=True)
        return corners[large][order], scores, labels[large][order]


class CtcDecoding(nn.Module):
    """Greedy decoding: drops repeats, then blanks. Written without unique_consecutive, which only torch has."""

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(WIDTH, 5)

    def forward(self, frames):
        best = self.head(frames).log_softmax(-1).argmax(-1)
        previous = torch.cat((torch.full((1,), -1), best[:-1]))
        collapsed = best[best != previous]
        return collapsed[collapsed != 0]


@dataclass(frozen=True)
class Model:
    """A module with its inputs. In a shape, a string names a dynamic dim, and `dims` gives its (low, example, high)."""

    module: type
    shapes: dict
    dims: dict
    integers: dict = field(default_factory=dict)  # the int64 inputs, each with the end of its values

    @property
    def bounds(self):
        return {name: (low, high) for name, (low, _, high) in self.dims.items()}

    def build(self):
        torch.manual_seed(0)
        return self.module().eval()

    def inputs(self, **sizes):
        """Seeded inputs in the order of `forward`, at the example's sizes unless others are given."""
        sizes = {name: example for name, (_, example, _) in self.dims.items()} | sizes
        seeded = torch.Generator().manual_seed(0)
        shapes = {name: [sizes.get(dim, dim) for dim in shape] for name, shape in self.shapes.items()}
        return tuple(
            torch.randint(self.integers[name], shape, generator=seeded)
            if name in self.integers
            else torch.randn(shape, generator=seeded)
            for name, shape in shapes.items()
        )

    def dynamic_shapes(self):
        dims = {name: torch.export.Dim(name, min=low, max=high) for name, (low, high) in self.bounds.items()}
        return {
            name: {axis: dims[dim] for axis, dim in enumerate(shape) if dim in dims}
            for name, shape in self.shapes.items()
        }

    def export(self):
        return torch.export.export(
            self.build(),
            self.inputs(),
            dynamic_shapes=self.dynamic_shapes(),
            prefer_deferred_runtime_asserts_over_guards=True,
        )


BATCH, SEQ = {"batch": (1, 2, 8)}, {"seq": (1, 7, 128)}
IMAGE = {"image": ("batch", 3, "height", "width")}
IMAGE_DIMS = BATCH | {"height": (32, 40, 256), "width": (32, 56, 256)}
CACHE = ("batch", HEADS // 2, "past", HEAD_WIDTH)

MODELS = {
    "bert": Model(
        Bert,
        {"input_ids": ("batch", "seq"), "attention_mask": ("batch", "seq")},
        BATCH | SEQ,
        {"input_ids": VOCABULARY, "attention_mask": 2},
    ),
    "llama": Model(
        Llama,
        {"input_ids": ("batch", "seq"), "past_key": CACHE, "past_value": CACHE},
        BATCH | SEQ | {"past": (1, 5, 256)},
        {"input_ids": VOCABULARY},
    ),
    "resnet": Model(ResNet, IMAGE, IMAGE_DIMS),
    "vit": Model(ViT, IMAGE, IMAGE_DIMS),
    "unet": Model(UNet, IMAGE, IMAGE_DIMS),
    "moe": Model(MoeDispatch, {"hidden": ("batch", "seq", WIDTH)}, BATCH | SEQ),
    "detection": Model(
        DetectionPostProcessing, {"boxes": ("anchors", 4), "logits": ("anchors", 3)}, {"anchors": (1, 20, 1000)}
    ),
    "ctc": Model(CtcDecoding, {"frames": ("steps", WIDTH)}, {"steps": (3, 12, 500)}),
}
