"""Random programs of ATen calls. They are written as listings, since one `torch.export` costs as much as dozens.

A call comes from the rules' own test cases or straight from a schema. Its dtypes and options are then varied, and it is
often repeated in place or with `out=`, into a view of a tensor whose elements are known. Every such tensor is counted
at the end, so a write that the analysis misses shows as a wrong size.
"""

import random
from contextlib import suppress
from functools import cache

import torch

from symshape.frontends.torch import rules
from symshape.frontends.torch.listing import Ref
from symshape.ir import Operator
from tests.frontends.torch.aten_calls import Draft, Given, Use, call
from tests.frontends.torch.aten_cases import CASES, F, I
from tests.random_programs.eager import run_call

FLOATS = ("float32", "float64", "float16", "bfloat16", "complex64")
DTYPES = (*FLOATS, "float32", "int64", "int64", "int32", "int8", "uint8", "bool")
SHAPES = ("A", "A", "A,B", "A,B", "B,A", "A,1", "", "1", "3", "2,3", "A,3", "A,B,2", "A,A", "A,B,B")
NUMBERS = (0, 1, -1, 2, 3, 0.5, -1.5, 2.0, True, 200)
_OPTIONS = ("dtype", "layout", "device", "pin_memory")
# These trust their arguments, and crash on random ones.
_UNCHECKED = (
    "backward",
    "batch_norm",
    "_cell",
    "fbgemm",
    "quantiz",
    "mkldnn",
    "embedding",
    "nll_loss",
    "linalg_l",
    "segment",
)
_STATISTICS = F("A,3"), F("3"), F("3"), F("3"), F("3")
# Each family is a method of the generator, and has a weight.
FAMILIES = {
    "case": 8, "from_schema": 10, "writer": 1, "view": 2, "marks": 1, "histogram": 1, "count": 2, "reshape_in_place": 1,
}  # fmt: skip
WRITERS = (
    call("batch_norm", *_STATISTICS, True, 0.5, 1e-5, False),
    call("native_batch_norm.default", *_STATISTICS, True, 0.5, 1e-5),
    call("_batch_norm_impl_index", *_STATISTICS, True, 0.5, 1e-5, False),
    call("_batch_norm_with_update.default", *_STATISTICS, 0.5, 1e-5),
    call("batch_norm_update_stats.default", *_STATISTICS[:3], 0.5),
    call("instance_norm", F("A,3,2"), *_STATISTICS[1:], True, 0.5, 1e-5, False),
    call("rrelu_", F("A"), 0.0, 0.0, True),
    call("rrelu_with_noise.default", F("A"), F("A"), 0.1, 0.2, True),
    call("_cummax_helper", F("A"), F("A"), I("A"), 0),
    call("_foreach_add_.Scalar", [F("A"), F("B")], 1),
)


def _overloads(name):
    packet = getattr(torch.ops.aten, name, None)
    found = [getattr(packet, each) for each in packet.overloads()] if packet else []
    return [each for each in found if torch._C._dispatch_has_kernel(each.name())]


def _name(function):
    return str(function).removeprefix("aten.")


def _inputs(function):
    return [(each.name, str(each.type)) for each in function._schema.arguments if not each.is_out]


@cache
def _plain_overloads():
    """Those that have a rule, and those that have none but an `out=` form."""
    names = {name[6:].partition(".")[0] for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")}
    ruled, others = [], []
    for name in sorted(names):
        if not name.startswith("_") and not any(word in name for word in _UNCHECKED):
            for each in _overloads(name):
                if not any(argument.is_out for argument in each._schema.arguments):
                    if rules.find(Operator(_name(each).removesuffix(".default"), "aten", 0, {}, 1)):
                        ruled.append(each)
                    elif _out_forms(each):
                        others.append(each)
    return ruled, others


def _out_forms(function):
    def essential(each):
        return [pair for pair in _inputs(each) if pair[0] not in _OPTIONS]

    forms = _overloads(_name(function).partition(".")[0])
    return [each for each in forms if essential(each) == essential(function) and _outs(each)]


def _outs(function):
    return [each.name for each in function._schema.arguments if each.is_out]


class Generator(Draft):
    def __init__(self, seed, families=None):
        super().__init__()
        self.chance, self.watched = random.Random(seed), []
        torch.manual_seed(seed)
        steps = {getattr(self, f"_{name}"): FAMILIES[name] for name in families or FAMILIES}
        wanted = self.chance.randint(1, 6)
        for _ in range(30):
            with suppress(Exception):  # torch refuses many random calls.
                self.chance.choices(list(steps), list(steps.values()))[0]()
                if not (wanted := wanted - 1):
                    break
        for each in self.watched:
            with suppress(Exception):
                self.add(call("nonzero.default", each))
        self.body.outputs.extend(self._tensors())

    def run(self, function, args, kwargs):
        return run_call(function, args, kwargs)

    def _often(self, share):
        return self.chance.random() < share

    def _tensors(self):
        return [Ref(name) for name, x in self.examples.items() if name and torch.is_tensor(x)]

    def _tensor(self, shape=None):
        if shape is None and self._tensors() and self._often(0.5):
            return self.chance.choice(self._tensors()[-8:])
        shape = self.chance.choice(SHAPES) if shape is None else shape
        return self._disguised(Given(self.chance.choice(DTYPES), shape, 3))

    def _disguised(self, given, share=0.3):
        """The input, or a tensor of its type of which more is known."""
        if not self._often(share):
            return self.add(given)
        if self._often(0.3):
            counted = call("view.default", call("arange.default", call("sym_numel", given)), self._sizes(given))
            return self._viewed(self._watch(call("_to_copy.default", counted, dtype=getattr(torch, given.dtype))))
        return self._viewed(self._known_like(given))

    def _sizes(self, x):
        return [call("sym_size.int", x, axis) for axis in range(self.examples[self.add(x).name].dim())]

    def _known_like(self, x, **options):
        return self._watch(call("full_like.default", x, self.chance.choice((0, 0, 1, -1)), **options))

    def _watch(self, use):
        self.watched.append(self.add(use))
        return self.watched[-1]

    def _viewed(self, x):
        """A tensor of the same shape, in the same memory."""
        dtype = self.examples[x.name].dtype
        ways = (
            x,
            *[call(name, x) for name in ("alias", "detach", "contiguous", "conj_physical.default", "real", "positive")],
            *[call(name, x, x) for name in ("view_as", "expand_as", "type_as")],
            call("to.dtype", x, dtype),
            call("dropout", x, 0.0, True),
            call("select.int", call("unsqueeze", x, 0), 0, 0),
            call("unsafe_chunk", x, 1),
            call("einsum.default", "...->...", [x]),
        )
        with suppress(Exception):
            return self.add(self.chance.choice(ways))
        return x

    def _case(self):
        case, swapped = self.chance.choice(CASES), {}
        style, dtype = self.chance.choice(("kept", "together", "apart")), self.chance.choice(DTYPES)

        def varied(value):
            if isinstance(value, list):
                return list(map(varied, value))
            if isinstance(value, Use):
                return self.add(varied_call(value))
            if not isinstance(value, Given):
                return value
            if value not in swapped:
                own = dtype if style == "together" else self.chance.choice(FLOATS if self._often(0.7) else DTYPES)
                stays = style == "kept" or (value.dtype != "float32" and self._often(0.7))
                swapped[value] = self._disguised(Given(value.dtype if stays else own, value.shape, value.high))
            return swapped[value]

        def varied_call(use):
            kwargs = dict(zip(use.kwargs, varied(list(use.kwargs.values()))))
            return Use(use.name, tuple(varied(list(use.args))), kwargs, use.pick)

        self.add(varied_call(case))
        function, arguments = self._last_call()
        options = [each for each in function._schema.arguments if each.has_default_value() or "bool" in str(each.type)]
        if options and self._often(0.5) and not any(word in case.name for word in _UNCHECKED):
            with suppress(Exception):
                option = self.chance.choice(options)
                self.add(Use(_name(function), (), arguments | {option.name: self._value(option, None)}))
        self._again(*self._last_call())

    def _last_call(self):
        last = self.body.calls[-1]
        name, overload = (*last.target.split(".")[1:], "default")[:2]

        def plain(value):
            if isinstance(value, tuple):
                return list(map(plain, value))
            return getattr(torch, value.name) if getattr(value, "kind", "") == "dtype" else value

        return getattr(getattr(torch.ops.aten, name), overload), {k: plain(v) for k, v in last.arguments.items()}

    def _from_schema(self):
        function = self.chance.choice(_plain_overloads()[self._often(0.12)])
        shape = self.chance.choice(SHAPES) if self._often(0.4) else None
        given = [each for each in function._schema.arguments if not each.has_default_value() or self._often(0.4)]
        arguments = {each.name: self._value(each, shape) for each in given}
        self.add(Use(_name(function), (), arguments))
        self._again(function, arguments)

    def _value(self, argument, shape):
        kind, pick = str(argument.real_type).replace("SymInt", "int"), self.chance.choice
        if kind.startswith("Optional["):
            kind = kind[9:-1]
            if self._often(0.3) or kind in ("Layout", "Device", "MemoryFormat", "Generator"):
                return None
        integers = (0, 1, -1, -2) if "dim" in argument.name else (0, 1, 1, 2, 2, 3, -1)
        return {
            "Tensor": lambda: self._tensor(shape),
            "List[Tensor]": lambda: [self._tensor(shape) for _ in range(pick((1, 2, 3)))],
            "number": lambda: pick(NUMBERS),
            "float": lambda: pick((0.0, 0.5, 1.0, 2.0)),
            "bool": lambda: argument.name != "pin_memory" and self._often(0.5),
            "int": lambda: pick(integers),
            "List[int]": lambda: [pick(integers) for _ in range(argument.N or pick((0, 1, 1, 2)))],
            "ScalarType": lambda: getattr(torch, pick([each for each in DTYPES if each != "bool"])),
            "str": lambda: pick(("floor", "trunc")) if argument.name == "rounding_mode" else argument.default_value,
        }[kind]()

    def _again(self, function, arguments):
        """The call that was just made, with `out=` or in place."""
        results, name = [Ref(each) for each in self.body.calls[-1].outputs if each], _name(function).partition(".")[0]
        in_place = [each for each in _overloads(f"{name}_") if _inputs(each)[1:] == _inputs(function)[1:]]
        with suppress(Exception):
            if in_place and self._often(0.4):
                (_, first), *rest = arguments.items()
                target = first if self._often(0.3) else self._viewed(self._known_like(first))
                self.add(Use(_name(in_place[0]), (target,), dict(rest)))
            elif self._often(0.6):
                form = self.chance.choice(_out_forms(function))
                inputs = {key: value for key, value in arguments.items() if key in dict(_inputs(form))}
                self.add(Use(_name(form), (), inputs | dict(zip(_outs(form), map(self._out_for, results)))))

    def _out_for(self, result):
        dtype = getattr(torch, self.chance.choice(DTYPES)) if self._often(0.3) else self.examples[result.name].dtype
        if self._often(0.25):
            return self._viewed(self._watch(call("zeros.default", [0], dtype=dtype)))
        out = self._viewed(self._known_like(result, dtype=dtype))
        if self._often(0.75):
            return out
        return self.chance.choice((call("unsqueeze", out, 0), call("flatten.using_ints", out), self._tensor()))

    def _writer(self):
        def operand(value):
            if isinstance(value, list):
                return list(map(operand, value))
            return self._disguised(Given(value.dtype, value.shape), 0.7) if isinstance(value, Given) else value

        use = self.chance.choice(WRITERS)
        self.add(Use(use.name, tuple(map(operand, use.args))))

    def _part_of(self, x):
        ways = (
            call("select.int", x, -1, 0),
            call("slice.Tensor", x, 0, 0, 1),
            call("select.int", x, 0, -1),
            call("slice.Tensor", x, -1, 1),
            call("slice.Tensor", x, 0, 0, None, 2),
            call("flatten.using_ints", x),
            call("reshape", x, [-1]),
            call("transpose.int", x, 0, -1),
            call("diagonal.default", x),
            call("expand", x, [2, *[-1] * self.examples[x.name].dim()]),
            call("unfold", x, 0, 2, 1),
        )
        return self.add(self.chance.choice(ways))

    def _write_to(self, view):
        writes = (
            call("fill_.Scalar", view, self.chance.choice(NUMBERS)),
            call("add_.Scalar", view, 1),
            call("logical_not_", view),
            call("copy_.default", view, self._tensor()),
            call("masked_fill_.Scalar", view, call("gt.Scalar", self._tensor(), 0), 0),
        )
        self.add(self.chance.choice(writes))

    def _view(self):
        x = self._watch(self._tensor())
        view = self._part_of(x)
        if self._often(0.5):
            self.add(call("nonzero.default", x))
        self._write_to(view)

    def _kept(self, x):
        """`x`, or as many of its rows as data decides."""
        if self._often(0.6):
            return x
        mask = call("gt.Scalar", Given("int64", x.shape.partition(",")[0]), 0)
        return call("index.Tensor", x, [mask])

    def _marks(self):
        """Writes to small parts of a filled tensor, after which each view of it is counted."""
        like = self._kept(Given(self.chance.choice(DTYPES), self.chance.choice(("A", "A,B", "A,8", "A,B,3", "9,9"))))
        views = [self._known_like(like)]
        for _ in range(self.chance.choice((2, 2, 3, 3, 4, 5, 8, 30))):
            with suppress(Exception):
                x = self.chance.choice(views)
                if self._often(0.1):
                    part = self.add(call("view.dtype", x, getattr(torch, self.chance.choice(DTYPES))))
                else:
                    part = self._part_of(self._viewed(x) if self._often(0.2) else x)
                views.append(self._watch(part))
                if self._often(0.6):
                    self._write_to(self._part_of(part) if self._often(0.5) else part)
                if self._often(0.2):
                    self.add(call("nonzero.default", self.chance.choice(views)))

    def _histogram(self):
        """A weighted `index_add`, and sizes that rest on its range and on its sum."""
        pick = self.chance.choice
        bins, dtype = pick((1, 2, 3, 9)), getattr(torch, pick((*DTYPES, "int64", "int64")))
        labels = self.add(call("remainder.Scalar", self._kept(Given("int64", pick(("A", "A", "5")), 9)), bins))
        sources = (
            call("full_like.default", labels, pick((1, 1, 2, -1, 100, float("inf"))), dtype=dtype),
            call("_to_copy.default", pick((labels, call("gt.Scalar", labels, 0))), dtype=dtype),
        )
        counts = self.add(call("full.default", [bins], pick((0, 0, 0, 1, -1)), dtype=dtype))
        for _ in range(pick((1, 1, 2))):
            alpha = call("sym_size.int", labels, 0) if self._often(0.15) else pick((*NUMBERS, 2, 3, 64))
            name = pick(("index_add.default", "index_add_.default"))
            counts = self._watch(call(name, counts, 0, labels, pick(sources), alpha=alpha))
        whole = call("_to_copy.default", counts, dtype=torch.int64)
        ends = [call("item", call(f"{name}.default", whole)) for name in ("sum", "max", "min")]
        uses = (
            *[call("arange.start", *pick(((-9, end), (end, 9)))) for end in ends],
            call("repeat_interleave.Tensor", whole),
            call("nonzero.default", call(f"{pick(('gt', 'lt', 'eq'))}.Scalar", counts, pick(NUMBERS))),
        )
        for use in uses:
            with suppress(Exception):
                self.add(use)

    def _count(self):
        x = self._tensor()
        mask = self._watch(
            call(f"{self.chance.choice(('gt', 'le', 'eq', 'ne'))}.Scalar", x, self.chance.choice(NUMBERS))
        )
        ways = (
            call("masked_select.default", x, mask),
            call("index.Tensor", x, [call("logical_not.default", mask)]),
            call("_unique2.default", x, True, True, True),
            call("unique_consecutive.default", x),
            call("ones.default", [call("item", call("sum.default", mask))]),
        )
        self.add(self.chance.choice(ways))

    def _reshape_in_place(self):
        x = self._viewed(self._watch(self._tensor()))
        ways = call("unsqueeze_", x, 0), call("t_", x), call("squeeze_.default", x), call("resize_", x, [2, 2])
        self.add(self.chance.choice(ways))
