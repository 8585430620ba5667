"""Small models with a story to tell."""

import numpy as np

from symshape import GraphBuilder
from tests.texts import parsed

HOSTILE = "</script><img src=x onerror=alert(1)>{{script}}\x1b[2J\u202e\n\u00e9\u4e2d"


def nonzero(name="idx"):
    g = GraphBuilder()
    g.op("NonZero", g.input("x", "float32", ["B", "S"]), outputs=[name], name=f"find {name}")
    return g.to_onnx()


def detector():
    """Keeps the 10 best of the positive scores, and takes that 10 through Shape, Concat and ReduceMin."""
    g = GraphBuilder()
    scores = g.input("scores", "float32", ["anchors"])
    positive = g.op("Compress", scores, g.op("Greater", scores, 0.0), name="keep")
    count = g.op("ReduceMin", g.op("Concat", g.op("Shape", g.op("Relu", positive)), [10], axis=0), name="limit")
    best, _ = g.op("TopK", positive, count, name="best")
    g.output(g.op("Sigmoid", best, outputs=["top"], name="squash"))
    return g.to_onnx()


def unet():
    """Halves the height twice, and joins what it scales back up with the input."""
    g = GraphBuilder()
    x = low = g.input("x", "float32", ["B", 1, "H"])
    for level in range(2):
        low = g.op("Conv", g.op("Relu", low), np.ones((1, 1, 2), np.float32), strides=[2], name=f"down{level}")
    up = g.op("ConvTranspose", low, np.ones((1, 1, 4), np.float32), strides=[4], name="up")
    g.op("Concat", up, x, axis=1, outputs=["y"], name="join")
    return g.to_onnx()


def classifier():
    """Static, with as many rows after its convolution as it has channels before."""
    g = GraphBuilder()
    filters = g.constant(np.ones((2, 4, 2), np.float32), name="filters")
    x = g.op("Conv", g.input("x", "float32", [1, 4, 8]), filters, strides=[2], name="conv", outputs=["features"])
    flat = g.op("Reshape", x, g.constant([1, 8], name="flat_shape"), name="flatten")
    g.op("MatMul", flat, g.constant(np.ones((8, 5), np.float32), name="weights"), outputs=["y"], name="dense")
    return g.to_onnx()


def speech():
    return parsed("""
        speech (float[T] durations, float speed) => (int64[?] frames) <int64 zero = {0}, int64 one = {1}> {
            [scale] scaled = Div(durations, speed)
            whole = Cast<to = 7>(scaled)
            [total] length = ReduceSum<keepdims = 0>(whole)
            frames = Range(zero, length, one)
        }""")


def growing_loop():
    return parsed("""
        decoder (float[P] prompt, int64 steps) => (float[?] tokens) {
            [loop] tokens = Loop(steps, "", prompt) <body = body (int64 i, bool go, float[?] so_far)
                => (bool again, float[?] longer) <float[1] token = {1}> {
                again = Identity(go)
                [append] longer = Concat<axis = 0>(so_far, token)
            }>
        }""")


def custom_operators():
    return parsed("""
        custom (float[N] x) => (float[?] y) {
            [first] a = my.Frobnicate(x)
            [second] b = my.Frobnicate(a)
            y = Relu(b)
        }""")


def two_sides():
    """Both sides of a mask are alive at once, and together they are as long as the input."""
    return parsed("""
        sides (float[N] x) => (float[?] high, float[?] low, float[?] again) <float zero = {0}> {
            above = Greater(x, zero)
            below = Not(above)
            high = Compress(x, above)
            low = Compress(x, below)
            again = Concat<axis = 0>(high, low)
        }""")


def two_rates(rate=16000):
    return parsed(f"""
        rates (float[N] x, int64 sr) => (float output) <int64 rate = {{{rate}}}, int64[2] by_4 = {{-1, 4}}> {{
            is_high = Equal(sr, rate)
            [choose] output = If(is_high) <
                then_branch = high () => (float a) {{
                    twice = Concat<axis = 0>(x, x)
                    rows = Reshape(twice, by_4)
                    a = ReduceSum<keepdims = 0>(rows)
                }},
                else_branch = low () => (float b) {{
                    b = ReduceSum<keepdims = 0>(x)
                }}>
        }}""")
