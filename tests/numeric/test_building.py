"""What the front end refuses, warns of, and leaves out of the IR for NumPy code."""

import numpy as np
import pytest

from msc import engines
from msc.compiler.diagnostics import ModelError
from msc.compiler.ir.printer import print_module
from msc.driver import Compilation
from msc.settings import Settings


def compiled(folder, signature, body):
    path = folder / "model.py"
    path.write_text(f"import numpy as np\n\nTABLE = np.ones((8, 3))\n\n\ndef f(x, k=0):\n    {body}\n")
    return Compilation(path, Settings((f"f({signature})",)))


def names(compilation):
    return [op.primitive.name for op in compilation.typed.walk()]


@pytest.mark.parametrize(
    ("signature", "body", "words"),
    [
        ("f64[4]", "return x + TABLE", "could not be broadcast together with shapes (4,) (8,3)"),
        ("f64[n, 4]", "return x @ TABLE", "size 8 is different from 4"),
        ("f64[6]", "return x.reshape(4, -1)", "cannot reshape array of size 6"),
        ("i64[n]", "x += 0.5", "Cannot cast ufunc 'add' output"),
        ("u8[n]", "return x + 300", "300 out of bounds for uint8"),
        ("f64[n]", "return x[0, 0]", "too many indices"),
        ("f64[n]", "return x[x]", "must be of integer"),
        ("f64[n]", "return x.sum(axis=1)", "axis 1 is out of bounds"),
        ("f64[n, n], list[int]", "return x.sum(axis=k)", "build time"),
        ("f64[n]", "return np.polynomial.legendre.legval(x, x)", "`numpy.polynomial.legendre.legval` is not"),
        ("f64[n]", "return np.sum(x, axes=0)", "axes"),
        ("f64[n]", "return np.exp(x, signature=None)", "signature"),
        ("f64[n]", "return np.pad(x, 1, 'ramp')", "mode='ramp' is not supported"),
        ("f64[n]", "return np.zeros_like(x, device='gpu')", 'Only "cpu" is allowed'),
        ("f64[n]", "return np.sort(x, device='cpu')", "device"),
        ("f64[n]", "TABLE.shape = -1, 1", "`.shape` can't be assigned"),
        ("f64[n], int", "y = x if k else x[1:]; x.shape = -1, 1; return y", "`.shape` can't be assigned"),
        ("f64[n]", "x.flags.writeable = False", "can't be made read-only"),
        ("f64[n]", "return np.busday_count(x, x)", "busday_count"),
        ("f64[n]", "return x.dumps()", "dumps is not supported"),
        ("f64[n], f64[n]", "return np.shares_memory(x, k)", "two arguments"),
        ("f64[n]", "return x.astype(object)", "dtype object"),
    ],
)
def test_refusal_points_at_the_users_line(tmp_path, signature, body, words):
    with pytest.raises(ModelError) as raised:
        names(compiled(tmp_path, signature, body))
    (diagnostic,) = raised.value.diagnostics
    assert words in diagnostic.message
    assert str(diagnostic.location).startswith(f"{tmp_path / 'model.py'}:7:")


def test_widening_by_a_numpy_scalar_is_warned_of(tmp_path):
    (warning,) = compiled(tmp_path, "f32[n]", "return x / np.sqrt(64)").analysis.warnings
    assert "float64" in warning.message
    assert not compiled(tmp_path, "f32[n]", "return x / 8.0").analysis.warnings


def test_views_emit_nothing(tmp_path):
    found = names(compiled(tmp_path, "f64[n, 6]", "return x[1:, ::2].T[None].swapaxes(0, 1)"))
    assert set(found) == {"input", "output"}


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        ("f64[n]", "return x[2:] + x[:-2] - x[1:-1]"),
        ("f64[n]", "n = len(x); return x[1 : n - 1] + x[0 : n - 2] + x[2:n]"),
        ("f64[n, n]", "for i in range(len(x)): x[i, :i] = x[:i, i] * x[i, i]"),
    ],
)
def test_sizes_that_must_match_need_no_check(tmp_path, signature, body):
    assert "check" not in names(compiled(tmp_path, signature, body))


def test_a_table_cut_to_length_is_checked_but_never_stretched(tmp_path):
    text = print_module(compiled(tmp_path, "f64[n, 3]", "return x + TABLE[: len(x)]").typed)
    assert text.count("check(") == 1
    assert "varies" not in text


def test_spellings_of_a_product_give_the_same_operations(tmp_path):
    bodies = ["return x @ x", "return np.dot(x, x)", "return np.einsum('ij,jk', x, x)", "return np.tensordot(x, x, 1)"]
    first, *others = (names(compiled(tmp_path, "f32[n, n]", body)) for body in bodies)
    assert first.count("reduce") == 1
    assert others == [first] * 3


def test_einsum_contracts_the_cheap_pair_first(tmp_path):
    module = compiled(tmp_path, "f64[n, n]", "return np.einsum('ij,jk,k->i', x, x, x[0])").typed
    assert [len(op.operands) for op in module.walk() if op.primitive.name == "build"] == [1, 1]


def test_strides_of_a_copied_argument_are_never_guessed(tmp_path):
    compilation = compiled(tmp_path, "f64[n, n]", "return x.strides")
    strides = engines.on_vm(compilation.typed, compilation.exports)["f"]
    assert strides(np.ones((2, 2))) == (16, 8)
    with pytest.raises(ValueError, match="not C-contiguous"):
        strides(np.ones((2, 2)).T)


def test_as_strided_stays_in_the_buffer(tmp_path):
    compilation = compiled(tmp_path, "f64[n], int", "return np.lib.stride_tricks.as_strided(x, (2,), (k,)).sum()")
    total = engines.on_vm(compilation.typed, compilation.exports)["f"]
    assert total(np.arange(3.0), 16) == 2
    for stride in (24, -8, 2**62):
        with pytest.raises(ValueError, match="outside the array's memory"):
            total(np.arange(3.0), stride)
