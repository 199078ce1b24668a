"""The derivatives of the library's floating functions, against finite differences and against each other."""

import numpy as np
import pytest

from msc import engines
from msc.compiler.diagnostics import ModelError
from msc.driver import Compilation
from msc.outcomes import observe
from msc.settings import Settings
from tests.differential.cases import spell
from tests.numeric.calls import LINES, PRELUDE, SWEEP, UFUNCS, Line, sample

MODEL = """
import msc


def gather(value, parts):
    if isinstance(value, (tuple, list)):
        for item in value:
            gather(item, parts)
    elif isinstance(value, (float, complex, np.ndarray, np.generic)) and np.asarray(value).dtype.kind in "fc":
        parts.append(np.array(value, complex).flatten())


def outputs(x, y, k):
    x, y, parts = x.copy(), y.copy(), []
    if {python}:
        x, y = x.item(), y.item()
    gather(({expression}, x), parts)
    joined = np.concatenate(parts)
    return np.concatenate((joined.real, joined.imag))


def loss(x, y, k):
    values = outputs(x, y, k)
    return values @ np.cos(np.arange(len(values)))


def f(x, y, k, dx, dy):
    slopes = msc.jvp(lambda x, y: outputs(x, y, k), (x, y), (dx, dy))[1]
    gradients, curvatures = msc.jvp(lambda x, y: msc.grad(loss, (0, 1))(x, y, k), (x, y), (dx, dy))
    return slopes, gradients, curvatures
"""
ON_BITS = ("view(", "tobytes(", "byteswap(")
"""What is made from bits counts as a constant."""
IN_CI = ("linalg.solve", "linalg.cholesky(definite(x))", "linalg.eigh", "linalg.svd(x, False)", "irfft(x)", "gammaln")


def ufunc_lines():
    """Each ufunc of floats, inside its domain."""
    for ufunc in sorted(UFUNCS, key=str):
        kinds = "".join(kind for kind, code in ("fd", "cD") if any(t.startswith(code * ufunc.nin) for t in ufunc.types))
        shift = 1.5 if ufunc is np.arccosh else 0.5
        arguments = ", ".join(f"{shift} + np.tanh({name}) / 3" for name in "xy"[: ufunc.nin])
        yield Line(kinds, "1", "", (f"np.{ufunc.__name__}({arguments})",))


OTHERS = Line(
    "f",
    "1",
    "",
    (
        "np.bincount(np.arange(len(x)) % 2, x)",
        "np.diagflat(x)",
        "np.kaiser(5, x[0])",
        "x.item(1) ** 2",
        "[a * a for _, a in np.ndenumerate(x)]",
        "np.fromfunction(lambda i: i * x[0], (3,))",
        "np.unique_counts(x).values",
        "np.intersect1d(x, x[1:])",
        "np.ldexp(x, 2)",
    ),
)
"""What `calls.txt` has only for integers."""


def built(folder, source, signature):
    path = folder / "model.py"
    path.write_text(PRELUDE + source)
    compilation = Compilation(path, Settings((signature,)))
    return engines.on_vm(compilation.typed, compilation.exports)["f"]


def disagreement(exact, coarse, fine, tolerance):
    """How `exact` differs from two estimates, where those agree. They don't at a jump, or for a float32 result."""
    exact, coarse, fine = np.atleast_1d(exact, coarse, fine)
    allowed = tolerance * (1 + abs(fine))
    wrong = (abs(coarse - fine) < allowed) & ~(abs(exact - fine) < 10 * allowed)
    return f"{exact[wrong][0]} against {fine[wrong][0]}" if wrong.any() else None


def faults(folder, expression, python, x, y, dx, dy):
    source = MODEL.format(expression=expression, python=python)
    plain = {}
    exec(PRELUDE + source, plain)
    values = observe(plain["outputs"], (x, y, 1)).result
    if values is None or not np.isfinite(values).all():
        pytest.skip("NumPy gives no finite values here")
    try:
        f = built(folder, source, f"f({', '.join(map(spell, (x, y, 1, dx, dy)))})")
    except ModelError as refusal:
        yield str(refusal)
        return
    slopes, gradients, curvatures = f(x, y, 1, dx, dy)

    def moved(name, t):
        return plain[name](np.asarray(x + t * dx), np.asarray(y + t * dy), 1)

    def along(pair):
        return (pair[0] * dx + pair[1] * dy).sum().real

    first = [(moved("outputs", h) - moved("outputs", -h)) / (2 * h) for h in (3e-5, 1e-6)]
    second = [(moved("loss", h) - 2 * moved("loss", 0) + moved("loss", -h)) / h**2 for h in (1e-4, 3e-5)]
    if found := disagreement(slopes, *first, 1e-5):
        yield f"jvp: {found}"
    if not np.isclose(forward := slopes @ np.cos(np.arange(len(slopes))), along(gradients), 1e-6, 1e-6):
        yield f"<Jv, w> is {forward}, but <v, J'w> is {along(gradients)}"
    if found := disagreement(along(curvatures), *second, 1e-3):
        yield f"second order: {found}"


def chosen(line):
    """Each expression with the dtypes to try it on."""
    for expression in line.expressions:
        dtypes = [dtype for kind, dtype in (("f", "f8"), ("c", "c16")) if kind in line.kinds]
        if not any(word in expression for word in ON_BITS) and (SWEEP or any(word in expression for word in IN_CI)):
            yield from (
                pytest.param(line, expression, t, id=f"{expression}-{t}") for t in dtypes[: None if SWEEP else 1]
            )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("line", "expression", "dtype"), [each for line in (*LINES, *ufunc_lines(), OTHERS) for each in chosen(line)]
)
def test_call(tmp_path, line, expression, dtype):
    rng = line.generator()
    rank = rng.choice(list(line.ranks))
    shape = () if rank == "p" else rng.permutation([3, 4, 5])[: int(rank)]
    x, y, dx, dy = (sample(rng, dtype, shape) for _ in range(4))
    assert list(faults(tmp_path, expression, rank == "p", x, y, dx, dy)) == []


@pytest.mark.parametrize(
    ("expression", "point", "gradient"),
    [
        ("np.linalg.det(x)", [[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
        ("np.linalg.eigh(x)[0].sum()", np.eye(2), np.eye(2)),
        ("np.linalg.svd(x)[1].sum()", np.eye(2, 3), np.eye(2, 3)),
        ("np.linalg.norm(x) + np.std(x)", [0, 0], [0, 0]),
        ("np.interp(x, [0, 1, 2], [0, 3, 4]).sum()", [0, 1, 2], [3, 1, 1]),
        ("(special.expit(x) + special.log_expit(x) + np.sinc(x)).sum()", [0, -1000], [0.75, 0.999]),
        ("special.xlogy(x, np.e).sum() + np.modf(x)[0].sum()", [0, 0.5], [2, 2]),
        ("np.frexp(x)[0].sum()", [3, 0.1], [0.25, 8]),
    ],
)
def test_where_the_library_branches(tmp_path, expression, point, gradient):
    x = np.array(point, float)
    source = f"import msc\n\n\ndef f(x):\n    return msc.grad(lambda x: {expression})(x)\n"
    np.testing.assert_allclose(built(tmp_path, source, f"f({spell(x)})")(x), gradient, atol=1e-12)
