"""However a convolution is spelled, it reads its windows in place, or takes Winograd's fewer products."""

import textwrap

import numpy as np
import pytest

import msc
from tests.passes.counting import buffers, loops

SETTING = """
from numpy.lib.stride_tricks import sliding_window_view
W = np.random.default_rng(0).standard_normal((32, 16, 3, 3), np.float32)
LAST = np.ascontiguousarray(W.transpose(2, 3, 1, 0))

def f(x):
    n, c, h, w = x.shape
    p = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
"""
SPELLINGS = {
    "einsum": 'return np.einsum("nchwij,ocij->nohw", sliding_window_view(p, (3, 3), (2, 3)), W)',
    "tensordot": "return np.tensordot(sliding_window_view(p, (3, 3), (2, 3)), W, ((1, 4, 5), (1, 2, 3)))",
    "im2col by a view": """
        columns = sliding_window_view(p, (3, 3), (2, 3)).transpose(0, 2, 3, 1, 4, 5).reshape(-1, c * 9)
        return columns @ W.reshape(32, -1).T""",
    "im2col by loops": """
        columns = np.empty((n, c, 3, 3, h, w), x.dtype)
        for i in range(3):
            for j in range(3):
                columns[:, :, i, j] = p[:, :, i : i + h, j : j + w]
        return W.reshape(32, -1) @ columns.reshape(n, c * 9, h * w)""",
    "im2col by stacking": """
        columns = np.stack([p[:, :, i : i + h, j : j + w] for i in range(3) for j in range(3)], axis=2)
        return W.reshape(32, -1) @ columns.reshape(n, c * 9, h * w)""",
    "shifted slices": """
        out = np.zeros((n, 32, h, w), x.dtype)
        for i in range(3):
            for j in range(3):
                out += np.einsum("nchw,oc->nohw", p[:, :, i : i + h, j : j + w], W[:, :, i, j])
        return out""",
    "a sum of shifted slices, channels last": """
        p = np.pad(x.transpose(0, 2, 3, 1), ((0, 0), (1, 1), (1, 1), (0, 0)))
        return sum(p[:, i : i + h, j : j + w] @ LAST[i, j] for i in range(3) for j in range(3))""",
    "loops": """
        out = np.empty((n, 32, h, w), x.dtype)
        for i in range(h):
            for j in range(w):
                out[:, :, i, j] = np.sum(p[:, None, :, i : i + 3, j : j + 3] * W, axis=(2, 3, 4))
        return out""",
}


def source(spelling):
    return SETTING + textwrap.indent(textwrap.dedent(SPELLINGS[spelling]), "    ")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_small_images_are_read_in_place(compiled, spelling):
    module = compiled("f32[n, 16, 7, 7]", source(spelling)).kernels
    (product,) = loops(module, "contract")
    assert (product.sizes[2:], product.attributes["run"]) == ((32, 144), 48)
    assert len(buffers(module)) <= 3  # the padded image, the result, and at most its first values


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_large_images_take_winograd(compiled, spelling):
    (product,) = loops(compiled("f32[n, 16, 24, 24]", source(spelling)).kernels, "contract")
    assert (product.sizes[0], *product.sizes[2:]) == (36, 32, 16)


def test_strict_takes_no_winograd(compiled):
    (product,) = loops(compiled("f32[n, 16, 24, 24]", source("einsum"), strict=True).kernels, "contract")
    assert product.sizes[3] == 144


@pytest.mark.parametrize("size", [14, 23])
def test_winograd_is_about_as_accurate_as_numpy(compiled, tmp_path, size):
    compilation = compiled(f"f32[n, 16, {size}, {size}]", source("einsum"))
    x, plain = (
        np.random.default_rng(1).standard_normal((2, 16, size, size), np.float32),
        compilation.model.file.module.f,
    )
    exact = plain(x.astype(np.float64))
    got = msc.load(compilation.write(tmp_path / "out")).f(x)
    assert np.abs(got - exact).max() < 8 * np.abs(plain(x) - exact).max()
