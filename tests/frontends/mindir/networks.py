"""Small networks and programs with control flow, for `export.py`. Only that script imports this one."""

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn, ops

NETWORKS = {}


def network(inputs, *sizes):
    """Register a cell, with its inputs and the sizes to run it at."""

    def register(cell):
        NETWORKS[cell.__name__] = lambda: (cell(), inputs, list(sizes) or None)
        return cell

    return register


def conv_norm(before, after, kernel, stride=1):
    conv = nn.Conv2d(before, after, kernel, stride, pad_mode="pad", padding=kernel // 2)
    return nn.SequentialCell(conv, nn.BatchNorm2d(after))


class Residual(nn.Cell):
    def __init__(self, before, after, stride):
        super().__init__()
        self.main = nn.SequentialCell(conv_norm(before, after, 3, stride), nn.ReLU(), conv_norm(after, after, 3))
        self.skip = conv_norm(before, after, 1, stride) if stride > 1 else nn.Identity()

    def construct(self, x):
        return ops.relu(self.main(x) + self.skip(x))


@network({"image": "float32 N 3 H W"}, {"N": 2, "H": 64, "W": 48}, {"N": 1, "H": 33, "W": 47}, {"N": 1, "H": 1, "W": 1})
class ResNet(nn.Cell):
    def __init__(self):
        super().__init__()
        stem = [conv_norm(3, 4, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, pad_mode="same")]
        self.body = nn.SequentialCell(*stem, Residual(4, 4, 1), Residual(4, 8, 2), Residual(8, 8, 2))
        self.flatten, self.head = nn.Flatten(), nn.Dense(8, 10)

    def construct(self, image):
        features = self.body(image)
        return self.head(self.flatten(ops.mean(features, (2, 3), True))), features


class Encoder(nn.Cell):
    def __init__(self):
        super().__init__()
        self.qkv, self.out, self.up, self.down = nn.Dense(8, 24), nn.Dense(8, 8), nn.Dense(8, 16), nn.Dense(16, 8)
        self.first, self.second, self.gelu = nn.LayerNorm((8,)), nn.LayerNorm((8,)), nn.GELU()

    def construct(self, x, bias):
        batch, length, width = x.shape
        q, k, v = ops.split(self.qkv(x), 8, -1)
        q = q.reshape(batch, length, 2, 4).transpose(0, 2, 1, 3)
        k = k.reshape(batch, length, 2, 4).transpose(0, 2, 3, 1)
        v = v.reshape(batch, length, 2, 4).transpose(0, 2, 1, 3)
        mixed = ops.matmul(ops.softmax(ops.matmul(q, k) / 2.0 + bias), v)
        x = self.first(x + self.out(mixed.transpose(0, 2, 1, 3).reshape(batch, length, width)))
        return self.second(x + self.down(self.gelu(self.up(x))))


@network({"ids": "int32 B S", "mask": "int32 B S"}, {"B": 2, "S": 7}, {"B": 1, "S": 1}, {"B": 3, "S": 32})
class Bert(nn.Cell):
    def __init__(self):
        super().__init__()
        self.words, self.places, self.norm = nn.Embedding(20, 8), nn.Embedding(32, 8), nn.LayerNorm((8,))
        self.layers, self.pooler = nn.CellList([Encoder(), Encoder()]), nn.Dense(8, 8, activation="tanh")

    def construct(self, ids, mask):
        x = self.norm(self.words(ids) + self.places(ops.arange(ids.shape[1]).expand_dims(0)))
        bias = (1.0 - mask[:, None, None, :].astype(ms.float32)) * -10000.0
        for layer in self.layers:
            x = layer(x, bias)
        return x, self.pooler(x[:, 0])


@network({"image": "float32 N 1 H W"}, {"N": 2, "H": 16, "W": 24}, {"N": 1, "H": 4, "W": 4}, {"N": 1, "H": 10, "W": 13})
class UNet(nn.Cell):
    def __init__(self):
        super().__init__()
        self.top, self.middle, self.bottom = nn.Conv2d(1, 2, 3), nn.Conv2d(2, 4, 3), nn.Conv2d(4, 4, 3)
        self.pool, self.up = nn.MaxPool2d(2, 2), nn.Conv2dTranspose(4, 4, 2, 2)
        self.resize = ops.ResizeBilinearV2()
        self.merge, self.head = nn.Conv2d(8, 2, 3), nn.Conv2d(4, 3, 1)

    def construct(self, image):
        top = ops.relu(self.top(image))
        middle = ops.relu(self.middle(self.pool(top)))
        x = self.merge(ops.concat((self.up(self.bottom(self.pool(middle))), middle), 1))
        x = self.resize(x, top.shape[2:])
        return self.head(ops.concat((x, top), 1))


@network({"boxes": "float32 A 4", "logits": "float32 A 3"}, {"A": 40}, {"A": 9}, {"A": 120}, {"A": 1})
class Detections(nn.Cell):
    def __init__(self):
        super().__init__()
        self.suppress = ops.NMSWithMask(0.5)

    def construct(self, boxes, logits):
        scores, labels = ops.max(ops.sigmoid(logits), 1)
        corners = ops.concat((boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2), 1).clip(0, 1)
        likely = ops.nonzero(scores > 0.4)[:, 0]
        scores, order = ops.sort(scores[likely], descending=True)
        best = likely[order][:50]
        kept, index, mask = self.suppress(ops.concat((corners[best], scores[:50, None]), 1))
        return kept[mask], ops.masked_select(labels[best][index], mask), ops.unique(labels)[0]


MATRIX = {"x": "float32 A B"}


@network(MATRIX)
class CountedWhile(nn.Cell):
    def construct(self, x):
        i, rows = 0, x
        while i < x.shape[0]:
            rows = ops.concat((rows, x[:1]))
            i += 1
        return rows


@network(MATRIX)
class DataWhile(nn.Cell):
    def construct(self, x):
        total, steps = x.abs().sum() + 1, Tensor(0, ms.int32)
        while total < 100:
            total, x, steps = total * 2, x * 2, steps + 1
        return x.T, steps


@network(MATRIX)
class TensorCounter(nn.Cell):
    def __init__(self):
        super().__init__()
        self.scale = Parameter(Tensor(np.ones(1, np.float32)))

    def construct(self, x):
        i, rows = Tensor(0, ms.int32), x
        while i < 3:
            rows = ops.concat((rows, x * self.scale))
            i = i + 1
        return rows


@network(MATRIX)
class NestedWhile(nn.Cell):
    def construct(self, x):
        i, rows = 0, x
        while i < x.shape[0]:
            j = 0
            while j < x.shape[1]:
                rows = ops.concat((rows, x[:1]))
                j += 1
            i += 1
        return rows


@network(MATRIX)
class TwoWhiles(nn.Cell):
    def construct(self, x):
        i, rows = x.shape[0], x
        while i > 0:
            rows, i = ops.concat((rows, x[:1])), i - 1
        while i < x.shape[1]:
            rows, i = ops.concat((rows, rows[:, :1]), 1), i + 2
        return rows + 1, i


@network(MATRIX)
class BranchInWhile(nn.Cell):
    def construct(self, x):
        i, rows = 0, x
        while i < x.shape[0]:
            if x[i].sum() > 0:
                rows = ops.concat((rows, x[:1]))
            i += 1
        return rows


@network(MATRIX)
class Break(nn.Cell):
    def construct(self, x):
        i, rows = 0, x
        while i < x.shape[0]:
            if x[i].sum() > 0.5:
                break
            rows = ops.concat((rows, x[:1]))
            i += 1
        return rows * 2


@network(MATRIX)
class Continue(nn.Cell):
    def construct(self, x):
        i, rows = 0, x
        while i < x.shape[0]:
            i += 1
            if i % 2 == 0:
                continue
            rows = rows + 1
        return rows


@network(MATRIX)
class ReturnInWhile(nn.Cell):
    def construct(self, x):
        i = 0
        while i < x.shape[0]:
            if x[i].sum() > 0.5:
                return x[:1]
            i += 1
        return x


@network(MATRIX)
class ForRange(nn.Cell):
    def construct(self, x):
        total = x[0]
        for i in range(x.shape[0]):
            total = total + x[i]
        return total


@network(MATRIX)
class Branches(nn.Cell):
    def __init__(self):
        super().__init__()
        self.count = Parameter(Tensor(np.ones(1, np.float32)))

    def construct(self, x):
        if x.shape[0] > 4:
            pair = (x[:4], x)
        elif x.sum() > 0:
            ops.assign_add(self.count, self.count * 0)
            pair = (x.T, x * self.count)
        else:
            pair = (x, x[1:])
        return pair[0] + 1, pair[1], pair[0].shape


@network(MATRIX)
class Layers(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layers = nn.CellList([nn.ReLU(), nn.Tanh(), nn.Softmax()])

    def construct(self, x):
        return self.layers[(x.sum() > 0).astype(ms.int32)](x)


class Reused(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4, 4)

    def construct(self, x):
        if x.shape[0] > 2:
            x = x[1:]
        return ops.concat((self.dense(x), x)), ops.nonzero(x)


@network({"x": "float32 A 4"})
class Calls(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first, self.second = Reused(), Reused()

    def construct(self, x):
        x, found = self.first(x)
        return self.second(x), found
