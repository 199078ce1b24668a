"""What has no derivative, or no batched form, is an error at the model's own line."""

import pytest

from msc.compiler.diagnostics import ModelError
from msc.driver import Compilation
from msc.settings import Settings

HEAD = """\
import numpy as np
import msc
@msc.callback
def ask(x: float) -> float:
    return x
class Box:
    value = 1.0
def again(x):
    return msc.grad(again)(x - 1) if x > 0 else x
@msc.export("f64[3], f64[4], int")
def f(x, y, n):
    return """
LINE = HEAD.count("\n") + 1

REFUSED = {
    "msc.grad(np.sin)(x)": "one real floating-point number",
    "msc.grad(lambda v: v[0] * 1j)(x)": "one real floating-point number",
    "msc.grad(lambda v: (v[0], v[1]))(x)": "has_aux",
    "msc.grad(lambda v: v[0], has_aux=True)(x)": "must return a pair",
    "msc.grad(lambda k: k * 2.0)(n)": "with respect to an integer",
    "msc.grad(lambda p: p['w'].sum())({'w': x, 'ids': np.arange(n)})": "argument 0['ids'] is of dtype int64",
    "msc.grad(lambda box: box.value)(Box())": "argument 0 is a `Box`",
    "msc.grad(np.sum, 1)(x)": "argnums has 1",
    "msc.grad(np.dot, (0, 0))(x, x)": "twice",
    "msc.grad(np.sum, None, (2.0,))(x)": "weights[0] must be a parameter",
    "msc.grad(lambda t: ask(t) * t)(x[0])": "callback",
    "msc.grad(lambda t: float(repr(float(t))) * t)(x[0])": "from text",
    "msc.grad(lambda v: (v.view(np.int64) >> 1).view(np.float64).sum())(x)": "made of another's bits",
    "msc.grad(lambda v: v.view(np.float32).sum())(x)": "a view of f64 as f32",
    "msc.grad(lambda v: np.sign(v + 1j).real.sum())(x)": "`sign` of c128 has no derivative",
    "msc.jvp(np.sin, (x,), (y,))": "should have the shape (3,), not (4,)",
    "msc.jvp(np.add, (x, x), (x,))": "should have the keys [0, 1]",
    "msc.jvp(np.sin, x[0], x[0])": "must be a tuple",
    "msc.jet(np.add, (x, x), ([x], [x, x]))": "the same length",
    "msc.jacfwd(np.abs)(x * 1j)": "`jacrev` for complex arguments",
    "msc.vmap(np.add)(x, y)": "one batch size, but its arguments have 3 and 4",
    "msc.vmap(np.add)(x, n)": "an axis that it lacks",
    "msc.vmap(np.sin, 1)(x)": "an axis that it lacks",
    "msc.vmap(np.sin, None)(x)": "at least one array",
    "msc.vmap(np.add, (0,))(x, x)": "in_axes",
    "msc.vmap(lambda t: [t] * n)(x)": "whose length isn't known",
}


def refusal(tmp_path, expression):
    (path := tmp_path / "model.py").write_text(HEAD + expression)
    with pytest.raises(ModelError) as raised:
        _ = Compilation(path, Settings()).typed
    return raised.value.diagnostics[0]


@pytest.mark.parametrize(("expression", "words"), REFUSED.items())
def test_is_refused_at_its_line(tmp_path, expression, words):
    error = refusal(tmp_path, expression)
    assert words in f"{error.message} {error.help}"
    assert (error.location.file, error.location.line) == (str(tmp_path / "model.py"), LINE)


def test_a_transform_of_its_own_caller_is_refused(tmp_path):
    assert refusal(tmp_path, "again(x[0])").location.line in (8, 9)
