"""Factorising, inverting and solving batches of matrices. Most are rows of a table of signatures.

A signature such as "nn -> real:n nn" gives the last dims of each operand and result, one letter for each dim. The dims
before those are the batch, which broadcasts. `k` is the smaller of `m` and `n`, "." is one number for each matrix, and
"0" is the empty vector that stands for a result that was not asked for. A result has the first operand's dtype unless
it names another.
"""

from __future__ import annotations

from functools import partial, reduce

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, eq, le, minimum, product
from symshape.frontends.torch.rules.arguments import Tensors
from symshape.frontends.torch.rules.promotion import complex_of, is_integral, real, shared_type
from symshape.frontends.torch.rules.table import assume_filled, by_name, name_of, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import linear
from symshape.shapes.broadcast import broadcast

_OF_ONE = by_name({
    "nn -> nn": "cholesky_inverse inverse linalg_cholesky linalg_inv linalg_matrix_exp linalg_matrix_power matrix_exp"
    " matrix_power",
    "nn -> nn int32:.": "linalg_cholesky_ex linalg_inv_ex",
    "nn -> . nn int32:n": "det linalg_det _linalg_det logdet",
    "nn -> . real:. nn int32:n": "slogdet linalg_slogdet _linalg_slogdet",
    "nn -> complex:n complex:nn": "linalg_eig linalg_eigvals _linalg_eigvals",
    "nn -> real:n nn": "linalg_eigh linalg_eigvalsh",
    "nn -> nn int32:n int32:.": "linalg_ldl_factor linalg_ldl_factor_ex",
    "mn -> mn int32:k int32:.": "linalg_lu_factor linalg_lu_factor_ex _lu_with_info",
    "mn -> mn k": "geqrf",
    "mn -> mn": "linalg_householder_product orgqr",
    "mn -> real:k": "linalg_svdvals",
    "mn -> real:.": "linalg_cond",
})  # fmt: skip
_WITH_TOLERANCE = by_name({"mn -> nm": "linalg_pinv pinverse", "mn -> int64:.": "linalg_matrix_rank"})
_QR = {"reduced": "mn -> mk kn", "complete": "mn -> mm mn", "r": "mn -> 0 kn"}


def _apply(op: Op, signature: str, *operands: Tensor) -> list[Tensor]:
    given, results = (side.split() for side in signature.split("->"))
    sizes, batches = dict[str, Dim](), list[Shape]()
    for letters, x in zip(given, operands):
        batches.append(op.require_rank(x, len(letters), -1)[: -len(letters)])
        for letter, dim in zip(letters, x.shape[-len(letters) :]):
            why = "the matrices must be square" if letters == letter * 2 else "the matrices must match"
            sizes[letter] = op.require_equal(sizes.get(letter, dim), dim, why)
    if "m" in sizes:
        sizes["k"] = op.simplify(minimum(sizes["m"], sizes["n"]))
    batch, dtype = broadcast(op, *batches), operands[0].dtype
    kinds = {"": dtype, "real": real(dtype), "complex": complex_of(dtype)}
    return [
        Tensor(
            kinds.get(kind, kind), (0,) if letters == "0" else (*batch, *[sizes[each] for each in letters.strip(".")])
        )
        for kind, _, letters in [result.rpartition(":") for result in results]
    ]


@rule(*_OF_ONE)
def of_one(op: Op, x: Tensor, /) -> list[Tensor]:
    return _apply(op, _OF_ONE[name_of(op)], x)


@rule("cholesky")
def old_cholesky(op: Op, x: Tensor, /) -> list[Tensor]:
    """torch gives an empty tensor back unchecked."""
    return _apply(op, "nn -> nn", x) if op.decide(eq(x.size, 0)) is False else [Tensor(x.dtype, x.dims)]


@rule(*_WITH_TOLERANCE)
def with_tolerance(op: Op, x: Tensor, first: Tensor | None, second: Tensor | None = None, /) -> list[Tensor]:
    """Tolerances that are tensors broadcast with the batch."""
    batch = op.require_rank(x, 2, -1)[:-2]
    others = [each.shape for each in (first, second) if each is not None and each.shape not in ((), batch)]
    if others:
        assume_filled(op, "torch ignores the tolerances of empty matrices", x)
    return _apply(op, _WITH_TOLERANCE[name_of(op)], Tensor(x.dtype, broadcast(op, batch, *others) + x.shape[-2:]))


@rule("_linalg_eigh")
def eigh(op: Op, x: Tensor, /, compute_v: bool) -> list[Tensor]:
    return _apply(op, "nn -> real:n nn" if compute_v else "nn -> real:n 0", x)


@rule("linalg_qr", "qr")
def qr(op: Op, x: Tensor, /, mode: str = "complete", some: bool = False) -> list[Tensor]:
    op.choice("mode", mode, *_QR)
    return _apply(op, _QR["reduced" if some else mode], x)


@rule("linalg_svd", "_linalg_svd")
def svd(op: Op, x: Tensor, /, full_matrices: bool, compute_uv: bool = True) -> list[Tensor]:
    results = "0 real:k 0" if not compute_uv else "mm real:k nn" if full_matrices else "mk real:k kn"
    return _apply(op, f"mn -> {results}", x)


@rule("svd")
def old_svd(op: Op, x: Tensor, /, some: bool, compute_uv: bool) -> list[Tensor]:
    return _apply(op, "mn -> mk real:k nk" if some and compute_uv else "mn -> mm real:k nn", x)


@rule("linalg_lu", "lu_unpack")
def lu(op: Op, x: Tensor, /, pivot: bool = True, unpack_data: bool = True, unpack_pivots: bool = True) -> list[Tensor]:
    return _apply(op, f"mn -> {'mm' if pivot and unpack_pivots else '0'} {'mk kn' if unpack_data else '0 0'}", x)


@rule("ormqr")
def times_reflectors(op: Op, reflectors: Tensor, scales: Tensor, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, op.require_rank(x, 2, -1))


@rule("linalg_solve_triangular", "linalg_lu_solve", "linalg_ldl_solve")
def solve_factored(op: Op, a: Tensor, /, B: Tensor, left: bool = True) -> list[Tensor]:
    (result,) = _apply(op, "nn nr -> nr" if left else "nn rn -> rn", a, B)
    return [Tensor(shared_type(op, a, B), result.dims)]


@rule("cholesky_solve", "lu_solve", "triangular_solve")
def old_solve_factored(op: Op, b: Tensor, a: Tensor, /) -> list[Tensor]:
    return _apply(op, "nr nn -> nr nn", b, a)


def _holds_vectors(op: Op, a: Tensor, b: Tensor) -> bool:
    """A right-hand side is a batch of vectors if it has just the shape for that."""
    op.require_rank(a, 2, -1)
    found = b.rank == 1 or (b.rank == a.rank - 1 and op.decide(all_of(*map(eq, a.shape, b.shape))))
    if found is None:
        raise NotKnown("the sizes decide whether its right-hand side holds vectors or matrices")
    return found


@rule("linalg_solve", "linalg_solve_ex", "_linalg_solve_ex")
def solve(op: Op, a: Tensor, b: Tensor, /, left: bool) -> list[Tensor]:
    signature = "nn n -> n" if _holds_vectors(op, a, b) else "nn nr -> nr" if left else "nn rn -> rn"
    factors = _apply(op, "nn -> nn int32:n int32:.", a)
    return _apply(op, signature, a, b) + (factors if name_of(op).startswith("_") else factors[2:])


@rule("linalg_lstsq")
def least_squares(op: Op, a: Tensor, b: Tensor, /, driver: str | None) -> list[Tensor]:
    driver = (driver or "gelsy").lower()
    (solution,) = _apply(op, "mn m -> n" if _holds_vectors(op, a, b) else "mn mr -> nr", a, b)
    ranks = "int64:0" if driver == "gels" else "int64:."
    singular_values = "real:k" if driver in ("gelsd", "gelss") else "real:0"
    residuals = Tensor(real(a.dtype), (0,))
    if driver != "gelsy" and not op.proves(le(a.shape[-2], a.shape[-1])):
        op.note("not_inferred", "the sizes and the matrices' ranks decide whether there are residuals")
        residuals = Tensor(residuals.dtype, None)
    return [solution, residuals, *_apply(op, f"mn -> {ranks} {singular_values}", a)]


@rule("linalg_tensorinv")
def tensor_inverse(op: Op, x: Tensor, /, ind: int) -> Tensor:
    op.require_equal(
        product(op.require_rank(x, ind, -1)[:ind]), product(x.shape[ind:]), "it must be square as a matrix"
    )
    return Tensor(x.dtype, x.shape[ind:] + x.shape[:ind])


@rule("linalg_tensorsolve")
def tensor_solve(op: Op, a: Tensor, b: Tensor, /, dims: Ints | None) -> Tensor:
    last = op.axes(dims or (), a.rank) if a.rank else ()
    order = [*[axis for axis in range(a.rank) if axis not in last], *last]
    return Tensor(a.dtype, tuple([a.shape[axis] for axis in order[b.rank :]]))


@rule("linalg_multi_dot", "chain_matmul")
def chain(op: Op, matrices: Tensors, /) -> Tensor:
    shapes = [op.require_rank(x, 1, 2) for x in matrices] or op.fail("it needs a matrix")
    return Tensor(matrices[0].dtype, reduce(partial(linear.matmul, op), shapes))


@rule("linalg_vander", "vander")
def powers(op: Op, x: Tensor, /, N: Dim | None) -> Tensor:
    shape = x.shape or (1,)
    return Tensor(
        "int64" if is_integral(x.dtype) else x.dtype, op.require_sizes([*shape, shape[-1] if N is None else N])
    )
