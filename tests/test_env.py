import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy

from symshape.env import ShapeEnv
from symshape.errors import ShapeError, SymshapeError
from tests.expr.formula_texts import python_value

B, S, n = sympy.symbols("B S n")


def env_with(*facts):
    env = ShapeEnv()
    env.symbol("n", 0, env.symbol("B", 1, 8) * env.symbol("S", 1, 512))
    for name in "xy":
        env.symbol(name)
    for name in "HWkm":
        env.symbol(name, 1)
    for fact in facts:
        env.assume(fact)
    return env


@pytest.mark.parametrize(
    "question",
    [
        "n <= 8*S",
        "H*(H + 1)*(H + 2) % 6 == 0",
        "H % 2 == 1; H*H % 8 == 1",
        "H == k*m; H % m == 0",
        "H % k == 0; k % m == 0; H % m == 0",
        "H % (k*m) == 0; H % k != 1",
        "H % k == 0; H//(H//k) == k",
        "(x % (k*m))//k == x//k % m",
        "(x % m)*(y % m) % m == x*y % m",
        "x < H*W; x % W*H + x//W < H*W",
        "min(min(x, m) + H, m) == min(x + H, m)",
        "x + y == H; 4*x*y <= H*H",
        "x <= 65535; x*43691//131072 == x//3",
        "x == 0 or x//x == 1",
    ],
)
def test_a_true_claim_is_proved_and_its_negation_refuted(question):
    *facts, claim = question.split(";")
    env = env_with(*facts)
    assert (env.decide(claim), env.decide(f"not ({claim})"), env.counterexample(claim)) == (True, False, None)


@pytest.mark.parametrize(
    ("claim", "smallest"),
    [
        ("n <= 4095", {"B": 8, "S": 512, "n": 4096}),
        ("H*H <= 2147483647", {"H": 46341}),
        ("x*43691//131072 == x//3", {"x": 131072}),
        ("H % 1000 != 777", {"H": 777}),
        ("x//x == 1", {"x": 0}),
    ],
)
def test_a_claim_that_depends_gets_a_small_counterexample(claim, smallest):
    env = env_with()
    assert env.decide(claim) is None
    sizes = env.counterexample(claim)
    assert sizes == {"B": 1, "S": 1, "n": 0, "x": 0, "y": 0, "H": 1, "W": 1, "k": 1, "m": 1} | smallest
    assert not python_value(claim, sizes)


@pytest.mark.parametrize(
    ("facts", "text", "interval"),
    [
        ([], "n", (0, 4096)),
        ([], "n*(B*S - n)", (0, 2048**2)),
        ([], "-S % 64", (0, 63)),
        ([], "x - y", (None, None)),
        ([], "S//x", (0, 512)),
        (["H + W <= 4097"], "H*W", (1, 2048 * 2049)),
        (["H*W <= 4096"], "H + W", (2, 4097)),
        (["H*W <= 1000", "H % 7 == 0", "W % 9 == 0"], "H*W", (63, 945)),
    ],
)
def test_an_interval_is_tight_and_its_top_is_reached(facts, text, interval):
    env = env_with(*facts)
    assert env.interval(text) == interval
    peak = env.maximize(text)
    assert (peak and python_value(text, peak)) == interval[1]


def test_bounds_are_in_the_inputs():
    env = env_with()
    assert env.bounds(n) == env.bounds(B * S - n) == (0, B * S)
    assert env.bounds(B + 1) == (B + 1, B + 1)
    env.symbol("trips", n, sympy.oo)
    assert env.bounds("trips") == (0, sympy.oo)
    env.assume(n * n <= 10000)
    assert env.bounds(n)[1].subs({B: 8, S: 512}) == 100


def test_simplify_takes_sizes_and_conditions():
    env = env_with("S % 8 == 0")
    assert env.simplify("min(n, B*S) + S//8*8") == n + S
    assert env.simplify(n <= 4096) is sympy.true


@pytest.mark.parametrize(
    ("assumption", "message"),
    [
        ("H == 33", "H == 33 cannot hold together with H % 8 == 0"),
        ("S > 600", "S > 600 cannot hold together with 1 <= S <= 512"),
        ("W > H + 5", "W > H + 5 cannot hold together with W <= x and x <= H"),
        ("x*(x + 1) % 2 == 1", "x*(x + 1) % 2 == 1 cannot hold"),
    ],
)
def test_a_clash_lists_only_what_is_involved_and_changes_nothing(assumption, message):
    env = env_with("W <= x", "H % 8 == 0", "y <= 9", "x <= H")
    with pytest.raises(ShapeError) as raised:
        env.assume(assumption)
    assert str(raised.value) == message
    assert env.decide("H == 8") is None
    assert env.decide(assumption) is False


def test_a_symbol_has_a_value_so_its_bounds_leave_room():
    env = env_with()
    env.symbol("chosen", 5, "x")
    assert env.interval("x") == (5, None)
    with pytest.raises(ShapeError, match="1 <= B <= 8"):
        env.symbol("late", 9, B)
    env.symbol("late")


@pytest.mark.parametrize(
    "arguments", [("B",), ("not a name",), ("min",), (3,), ("z", 2, 1), ("z", 0, "z"), ("z", 0, 1.5), ("z", True)]
)
def test_a_bad_symbol_is_refused(arguments):
    with pytest.raises(SymshapeError):
        env_with().symbol(*arguments)


def test_pythons_own_equality_is_explained():
    with pytest.raises(SymshapeError, match="Eq"):
        env_with().decide(n == 4)


def test_threads_can_ask_at_once():
    def most(limit):
        return env_with(f"H + W <= {limit}").interval("H*W")[1]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(most, (100, 200, 300, 400))) == [2500, 10000, 22500, 40000]


def test_blocks_nest_and_all_that_is_said_inside_one_ends_with_it():
    env = env_with()
    with env.assuming(S <= 64, "B <= 2"):
        env.symbol("rows", 5, n)  # It has a value, so n >= 5.
        with pytest.raises(KeyError), env.assuming("S == 3"):
            env.assume("x <= S")
            assert (env.interval("rows"), env.interval("x")) == ((5, 6), (0, 3))
            raise KeyError
        assert (env.interval(n), env.interval("x")) == ((5, 128), (0, None))
    assert env.interval(n) == (0, 4096)
    assert "rows" not in env.counterexample("n <= 9")
    with pytest.raises(SymshapeError, match=r"'rows' .* was declared in an `assuming` block that has ended"):
        env.decide("rows <= n")
    assert env.interval(env.symbol("rows", 1, 3)) == (1, 3)


def test_a_block_whose_conditions_clash_is_not_entered():
    env = env_with()
    with pytest.raises(ShapeError, match="S >= 9 cannot hold together with S <= 4"), env.assuming("S <= 4", "S >= 9"):
        pytest.fail("entered")
    assert env.interval(S) == (1, 512)


def test_an_env_pickles_with_all_that_it_has_worked_out():
    env = env_with("H % 8 == 0", "x + y <= S", "W == 2*k")
    for at in range(2000):
        env.symbol(f"c{at}", 0, f"c{at - 1}" if at else "n")
    questions = ["min(n, 7) + x + y", "c9 if H > 8 else 0", "W % 2"]
    answers = [(env.interval(each), env.bounds(each)) for each in questions]
    copy = pickle.loads(pickle.dumps(env))
    assert [(copy.interval(each), copy.bounds(each)) for each in questions] == answers
    copy.assume("S <= 4")
    assert (copy.interval(n), env.interval(n)) == ((0, 32), (0, 4096))
