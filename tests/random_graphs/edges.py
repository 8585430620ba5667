"""Operands for which a numpy kernel's result is not the last word. Each test takes what the kernel takes."""

import numpy as np


def has_nan(x, *_, **__):
    """Runtimes place NaN differently in an order."""
    return x.dtype.kind == "f" and np.isnan(x).any()


def has_odd_lists(_, *lists, **__):
    """The spec wants each list of numbers to be a vector."""
    return any(x is not None and x.ndim != 1 for x in lists)


def overhangs(x, *_, kernel_shape, dilations=(), **__):
    """A window that is longer than its axis may hold nothing but padding."""
    reaches = ((size - 1) * step + 1 for size, step in zip(kernel_shape, dilations or [1] * len(kernel_shape)))
    return not x.size or has_nan(x) or any(dim < reach for dim, reach in zip(x.shape[2:], reaches))


def pads_oddly(x, pads, value=None, axes=None, mode="constant"):
    """More may be cropped than is there, or there may be too little to copy."""
    if has_odd_lists(x, pads, axes) or not pads.size:
        return True
    shortest = min(x.shape, default=0)
    return -2 * int(pads.min()) > shortest if mode == "constant" else shortest <= 2 * int(abs(pads).max())


def reshapes_oddly(x, shape, **_):
    """Beside a 0, any size fits a -1."""
    return shape.ndim != 1 or (not x.size and -1 in shape)


def splits_oddly(x, split=None, *, axis=0, num_outputs=None):
    """The last of the equal pieces may be empty."""
    if num_outputs is None or not -x.ndim <= axis < x.ndim:
        return False
    return x.shape[axis] <= -(-x.shape[axis] // num_outputs) * (num_outputs - 1)


def slices_to_the_front(x, starts, ends, axes=None, steps=None):
    """With a negative step, onnxruntime reads the largest integer as "to the front"."""
    return steps is not None and any(s < 0 and end in (2**31 - 1, 2**63 - 1) for s, end in zip(steps.flat, ends.flat))


# These are rare enough for onnxruntime to run them always, which shows whatever it tolerates.
SELDOM_DRAWN = ("BatchNormalization", "GlobalAveragePool", "GlobalMaxPool", "GRU", "LpPool", "LSTM", "RNN", "STFT")

# The spec is not clear, so onnxruntime's result counts.
UNCLEAR = {
    **dict.fromkeys(("ReduceMax", "ReduceMin", "TopK"), has_nan),
    **dict.fromkeys(("ArgMax", "ArgMin", "Unique"), lambda x, **_: not x.size or has_nan(x)),
    **dict.fromkeys(("Conv", "ConvTranspose"), lambda x, *_, **__: 0 in x.shape[1:]),
    **dict.fromkeys(("MaxPool", "AveragePool"), overhangs),
    **dict.fromkeys(SELDOM_DRAWN, lambda *_, **__: True),
    **dict.fromkeys(("Expand", "Slice"), has_odd_lists),
    **dict.fromkeys(("GatherND", "ScatterND"), lambda x, indices, *_: indices.shape[-1:] == (0,)),
    "Compress": lambda x, condition, **_: condition.ndim != 1 or not x.ndim,
    "ConstantOfShape": lambda shape, **_: shape.ndim != 1,
    "NonMaxSuppression": lambda boxes, scores, *_: has_nan(scores),
    "Pad": pads_oddly,
    "Reshape": reshapes_oddly,
    "Resize": lambda x, roi, scales, sizes=None, **_: sizes is not None and not (x.size and (sizes > 0).all()),
    "Split": splits_oddly,
    "SplitToSequence": lambda x, split=None, **_: split is not None and not split.size,
    "Tile": lambda x, repeats: repeats.ndim != 1 or (repeats < 0).any(),
}

# onnxruntime departs from the spec, so the run proves nothing.
DISPUTED = {
    "NonMaxSuppression": lambda boxes, *_: not np.isfinite(boxes).all(),
    "NonZero": lambda x: not x.ndim,
    "Slice": slices_to_the_front,
}
