"""The header is compiled, and its answers are held against Python's."""

import itertools
import json
import shutil
import subprocess

import pytest

import symshape
from symshape.expr import Pool, Symbol, evaluate, holds, parse
from symshape.memory import c_code
from tests.memory.plans import BRANCHES, CHAIN, MASKED, WHILE
from tests.texts import infer

pytestmark = pytest.mark.skipif(shutil.which("cc") is None, reason="there is no C compiler")

# For each line of sizes: the arena's size, then each tensor's offset and size, as JSON.
DRIVER = r"""
int main(void) {
    static int64_t offsets[SYMSHAPE_BLOCKS + 1], bytes[SYMSHAPE_BLOCKS + 1];
    symshape_sizes s;
    while (READ) {
        const int64_t arena = symshape_offsets_at(&s, offsets, bytes);
        printf("[%" PRId64, arena);
        for (int i = 0; arena >= 0 && i < SYMSHAPE_TENSORS; i++) {
            const int32_t block = symshape_tensors[i].block;
            printf(", [\"%s\", %" PRId64 ", %" PRId64 "]", symshape_tensors[i].name, offsets[block], bytes[block]);
        }
        puts("]");
    }
    return 0;
}
"""


def run_c(tmp_path, header, main, stdin="", compiler=("cc", "-std=c99", "-trigraphs")):
    (tmp_path / "plan.h").write_text(header, encoding="ascii")
    (tmp_path / "main.c").write_text(f'#include <inttypes.h>\n#include <stdio.h>\n#include "plan.h"\n{main}')
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-ftrapv"]
    built = subprocess.run([*compiler, *flags, "main.c", "-o", "main"], cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return subprocess.run([tmp_path / "main"], input=stdin.encode(), capture_output=True, check=True).stdout.decode()


def reading(names):
    return " && ".join(f'scanf("%" SCNd64, &s.{name}) == 1' for name in names)


def placed(room):
    found = {name: [entry["offset"], entry["size"]] for name, entry in room["tensors"].items() if "size" in entry}
    return found | {name: place for inner in room["workspaces"].values() for name, place in placed(inner).items()}


POOLED = (
    "(float[1, 2, H] x) => (y)",
    "a = MaxPool<kernel_shape = [3], strides = [2]>(x) b = Relu(a) c = Concat<axis = 2>(b, x) y = Neg(c)",
)


@pytest.mark.parametrize(
    ("graph", "assume", "ranges"),
    [
        (CHAIN, ["1 <= B <= 3", "S <= 9", "(S - 5) % 3 != 1"], {"B": range(-1, 5), "S": range(-1, 11)}),
        (POOLED, ["H <= 40"], {"H": range(43)}),
        (MASKED, ["N <= 50", "n <= 20"], {"N": range(0, 60, 5)}),
        (BRANCHES, ["N <= 30"], {"N": range(0, 35, 3), "flag": range(2)}),
        (WHILE, ["N <= 9", "N*loop_trips <= 40", "loop_trips <= 20"], {"N": range(11)}),
    ],
)
def test_the_offsets_and_refusals_are_pythons(tmp_path, graph, assume, ranges):
    plan = infer(*graph, assume=assume).plan(16)
    points = list(itertools.product(*ranges.values()))
    stdin = "".join(" ".join(map(str, point)) + "\n" for point in points)
    lines = run_c(tmp_path, plan.to_c(), DRIVER.replace("READ", reading(ranges)), stdin).splitlines()
    outcomes = set()
    for point, (arena, *tensors) in zip(points, map(json.loads, lines), strict=True):
        outcomes.add(arena >= 0)
        try:
            document = plan.at(dict(zip(ranges, point))).to_dict()
        except symshape.ShapeError:
            assert arena == -1
        else:
            assert arena == document["arena_bytes"] <= plan.arena_bytes
            assert placed(document).items() <= {name: place for name, *place in tensors}.items()
    assert outcomes == {True, False}


def test_a_guard_refuses_a_count_beyond_the_users_bound(tmp_path):
    plan = infer(*MASKED, assume=["n <= 10"]).plan()
    main = r"""int main(void) {
        const char *why = "fine";
        net_sizes s = {0};
        for (s.N = 99, s.n = 10; s.n < 12; s.n++) printf("%d ", net_guard_Compress_0(&s, &why));
        printf("%s %d %d", why, NET_ARENA_BYTES, (int)net_blocks[NET_TENSOR_kept].offset);
        return 0;
    }"""
    offset = plan.to_dict()["tensors"]["kept"]["offset"]
    assert run_c(tmp_path, plan.to_c("net"), main) == f"1 0 n <= 10 (you assumed it) {plan.arena_bytes} {offset}"


def test_sizes_whose_product_wraps_around_are_refused(tmp_path):
    header = infer(*CHAIN, assume=["B*S <= 100"]).plan().to_c()
    stdin = f"{2**32} {2**32}\n{2**62} 4\n{-(2**63)} 0\n10 10\n"
    lines = run_c(tmp_path, header, DRIVER.replace("READ", reading("BS")), stdin).splitlines()
    assert [json.loads(line)[0] for line in lines] == [-1, -1, -1, 896]


FORMULAS = ["a//b", "a % b", "(a - 7)//3", "min(a, -b) - max(a*b, 2)", "a//b if b != 0 and a > 1 else -a"]
CONDITIONS = ["a//b >= 0 or a == 2", "a % 3 != b", f"a*b < {2**70}"]


def test_the_arithmetic_is_pythons(tmp_path):
    pool = Pool()
    symbols = {name: Symbol(pool, name, None) for name in "BS"}
    symbols = dict(zip("ab", symbols.values()))
    dims = [parse(text).dim(symbols) for text in FORMULAS]
    conditions = [parse(text).condition(symbols) for text in CONDITIONS]
    code = c_code.Statements("symshape", {"B": "B", "S": "S"})
    results = [*map(code.dim, dims), *map(code.condition, conditions)]
    prints = "".join(f'printf("%" PRId64 " ", {result});' for result in results)
    loop = f"while ({reading('BS')}) {{ {''.join(code.lines)} {prints} }}"
    main = f"int main(void) {{ symshape_sizes s, *sizes = &s; {loop} }}"
    points = [{"B": a, "S": b} for a in range(-5, 6) for b in range(-3, 4)]
    header = infer(*CHAIN, dims={"B": (0, 2), "S": (0, 2)}).plan().to_c()
    found = run_c(tmp_path, header, main, "".join(f"{p['B']} {p['S']}\n" for p in points))

    def expected(dim, sizes):
        try:
            return evaluate(dim, sizes)
        except ZeroDivisionError:
            return -(2**63) + 1

    rows = [[*(expected(dim, p) for dim in dims), *(int(holds(each, p)) for each in conditions)] for p in points]
    assert list(map(int, found.split())) == [value for row in rows for value in row]


NASTY = ['*/ #error "x" /*', "a.b", "a_b", "a_b_2", "line\nbreak\\", "what??/", "%s$p${P}", "名前", "\x1b[2J", "/*/"]


@pytest.mark.parametrize("compiler", [("cc", "-std=c99", "-trigraphs"), ("c++", "-x", "c++")], ids=["c", "c++"])
def test_names_from_the_model_stay_text(tmp_path, compiler):
    if shutil.which(compiler[0]) is None:
        pytest.skip("there is no such compiler")
    dims = ["int", "class", "NULL", "INT64_MAX", "größe"]
    g = symshape.GraphBuilder()
    x = g.input("*/ x", "float32", dims)
    for name in NASTY:
        x = g.op("Relu", x, outputs=[name], name=name)
    g.op("NonZero", x, outputs=["found"], name=NASTY[0])
    symbols = list(symshape.infer(g).to_dict()["symbols"])
    header = symshape.infer(g, dims=dict.fromkeys(symbols, (0, 2))).plan().to_c()
    main = 'int main(void) { for (int i = 0; i < SYMSHAPE_TENSORS; i++) printf("%s|", symshape_tensors[i].name); }'
    assert run_c(tmp_path, header, main, compiler=compiler).split("|")[:-2] == NASTY


def test_an_empty_plan_compiles(tmp_path):
    header = infer("(float[3] x) => (x)", "").plan().to_c()
    assert run_c(tmp_path, header, 'int main(void) { printf("%d", symshape_admits(NULL, NULL)); }') == "1"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: infer(*CHAIN).plan().to_c(), "nothing bounds B"),
        (lambda: infer(*CHAIN, dims={"B": 2**31, "S": 2**31}).plan().to_c(), "64 bits"),
        (lambda: infer(*CHAIN, dims={"B": 1, "S": 1}).plan().to_c("my net"), "C identifier"),
        (lambda: infer(*CHAIN).plan().at({"B": 1, "S": 1}).to_c(), "for all sizes"),
    ],
)
def test_no_header_is_written_that_would_be_wrong(make, message):
    with pytest.raises(symshape.SymshapeError, match=message):
        make()


# An executor that knows three kernels and calls, and takes all else from the header.
EXECUTOR = r"""
#include <string.h>
static float input[12], arena[SYMSHAPE_ARENA_BYTES / 4];
static symshape_sizes sizes;

static float *data(int32_t v) {
    if (symshape_values[v].kind == SYMSHAPE_KIND_VIEW) return data(symshape_values[v].view_of);
    if (symshape_values[v].kind == SYMSHAPE_KIND_INPUT) return input;
    return arena + symshape_blocks[symshape_values[v].block].offset / 4;
}

static int64_t count(int32_t v) {
    int64_t dims[SYMSHAPE_MOST_RANK], product = 1;
    for (int32_t axis = symshape_dims_at(&sizes, v, dims); axis--;) product *= dims[axis];
    return product;
}

static float *copied(float *to, int32_t v) { return (float *)memcpy(to, data(v), 4 * (size_t)count(v)) + count(v); }

static int32_t run(int32_t graph) {
    for (int32_t k = 0; k < symshape_graphs[graph].nodes; k++) {
        const int32_t n = symshape_graphs[graph].first_node + k;
        const int32_t *in = symshape_operands + symshape_nodes[n].first_operand;
        const int32_t out = in[symshape_nodes[n].inputs];
        float *to = data(out);
        if (symshape_nodes[n].bodies) copied(to, run(symshape_nodes[n].first_body));
        if (!strcmp(symshape_nodes[n].op, "Neg"))
            for (int64_t i = 0; i < count(out); i++) to[i] = -data(in[0])[i];
        if (!strcmp(symshape_nodes[n].op, "Concat"))
            for (int32_t i = 0; i < symshape_nodes[n].inputs; i++) to = copied(to, in[i]);
    }
    return symshape_operands[symshape_graphs[graph].first_operand + symshape_graphs[graph].inputs];
}

int main(void) {
    for (int i = 0; i < 12; i++) input[i] = (float)i;
    sizes.N = 2;
    const int32_t y = run(0), first = symshape_blocks[SYMSHAPE_TENSOR_a].value;
    printf("%s %s %d %d ", symshape_values[first].name, symshape_values[first].dtype, symshape_values[first].rank,
           (int)symshape_dims[symshape_values[first].first_dim].most);
    for (int64_t i = 0; i < count(y); i++) printf("%d,", (int)data(y)[i]);
    return 0;
}
"""


def test_an_executor_needs_only_the_header(tmp_path):
    function = '<domain: "local", opset_import: ["": 21]> Mirror (v) => (r) { n = Neg(v) r = Concat<axis = 0>(v, n) }'
    body = "a = Neg(x) same = Identity(a) b = local.Mirror(same) c = local.Mirror(a) y = Concat<axis = 0>(b, x, c)"
    header = infer("(float[N, 2] x) => (y)", body, functions=function, dims={"N": (1, 6)}).plan(4).to_c()
    assert run_c(tmp_path, header, EXECUTOR) == "a float32 2 6 0,-1,-2,-3,0,1,2,3,0,1,2,3,0,-1,-2,-3,0,1,2,3,"


def test_a_block_names_its_value_whatever_that_is_called(tmp_path):
    body = 'a = Relu(x) "a (next)" = Cast<to = 3>(a)'
    main = "int main(void) { puts(symshape_values[symshape_blocks[SYMSHAPE_TENSOR_a_next].value].dtype); }"
    assert run_c(tmp_path, infer("(float[2] x) => (a)", body).plan().to_c(), main) == "int8\n"


def test_a_node_has_its_guard_and_a_dim_reads_the_size_from_data(tmp_path):
    main = r"""int main(void) {
        symshape_sizes s = {0};
        int64_t dims[SYMSHAPE_MOST_RANK];
        s.n = 11;
        symshape_dims_at(&s, symshape_blocks[SYMSHAPE_TENSOR_y].value, dims);
        printf("%d %d %d", symshape_nodes[0].guard(&s, NULL), symshape_nodes[1].guard == NULL, (int)dims[0]);
        return 0;
    }"""
    assert run_c(tmp_path, infer(*MASKED, assume=["n <= 10"]).plan().to_c(), main) == "0 1 22"
