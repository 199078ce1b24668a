"""The samples that need no download agree with CPython, and solve what they say they solve."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import msc
from msc.cli.main import main
from msc.importing import import_model

SAMPLES = Path(__file__).parents[2] / "samples"


def built_and_verified(name, folder):
    artifact = msc.build(SAMPLES / name, folder / "artifact")
    result = CliRunner().invoke(main, ["verify", str(SAMPLES / name), "--artifact", str(artifact)])
    assert result.exit_code == 0, result.output
    return msc.load(artifact)


def test_cholesky(tmp_path):
    cholesky = built_and_verified("cholesky.py", tmp_path)
    x = np.random.default_rng(0).standard_normal((90, 70))
    a = x.T @ x
    expected = np.linalg.cholesky(a)
    cholesky.factor(a)
    np.testing.assert_allclose(a, expected, atol=1e-10)
    np.testing.assert_allclose(cholesky.ridge(x, x @ np.arange(70.0), 0.0), np.arange(70.0), atol=1e-8)
    with pytest.raises(ValueError, match="not positive definite"):
        cholesky.factor(-np.eye(2))


def test_poisson(tmp_path):
    source = np.random.default_rng(0).standard_normal((30, 45))
    field, steps = built_and_verified("poisson.py", tmp_path).solve(source)
    np.testing.assert_allclose(import_model(SAMPLES / "poisson.py").laplacian(field), source, atol=1e-9)
    assert 50 < steps < 500


def test_pagerank(tmp_path):
    pagerank = msc.load(msc.build(SAMPLES / "pagerank.py", tmp_path / "artifact")).pagerank
    links, counts = np.random.default_rng(0).integers(0, 50, (120, 2)), np.zeros((50, 50))
    np.add.at(counts, tuple(links.T), 1)
    counts[counts.sum(axis=1) == 0] = 1
    moves = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(pagerank(links, 50), np.linalg.solve(np.eye(50) - 0.85 * moves.T, np.full(50, 0.003)))
    with pytest.raises(IndexError, match="below 49"):
        pagerank(links, 49)
