"""The transforms with no build step."""

from dataclasses import dataclass

import numpy as np

import msc


@dataclass
class Line:
    slope: np.ndarray
    intercept: float


def test_a_model_trains_in_a_python_loop():
    x = np.random.default_rng(0).standard_normal((20, 2))
    y, line = x @ [2.0, -1.0] + 0.5, Line(np.zeros(2), 0.0)
    for _ in range(200):
        step = msc.grad(lambda model: ((x @ model.slope + model.intercept - y) ** 2).mean())(line)
        line = Line(line.slope - 0.2 * step.slope, line.intercept - 0.2 * step.intercept)
    np.testing.assert_allclose([*line.slope, line.intercept], [2, -1, 0.5], atol=1e-9)


def test_transforms_nest():
    points = np.array([[1.0, 2.0], [3.0, 4.0]])
    curvatures = msc.vmap(msc.hessian(lambda p: p[0] ** 2 * p[1]))(points)
    np.testing.assert_array_equal(curvatures, [[[2 * y, 2 * x], [2 * x, 0]] for x, y in points])


def test_a_pullback_keeps_the_run_that_made_it():
    generator, x = np.random.default_rng(0), np.array([1.0, 2.0, 3.0])
    y, pullback = msc.vjp(lambda line: line.slope * generator.random(3), Line(x, 0.0))
    (cotangent,) = pullback(x)
    np.testing.assert_array_equal(cotangent.slope, y)
    np.testing.assert_array_equal(pullback(2 * x)[0].slope, 2 * y)
    assert generator.random() == np.random.default_rng(0).random(4)[3]


def test_a_pullback_can_be_compiled_again():
    weights = np.arange(6.0).reshape(2, 3)
    for scale in (1.0, 2.0):
        _, pullback = msc.vjp(lambda line: weights @ line.slope**2, Line(np.full(3, scale), 0.0))
        (rows,) = msc.vmap(pullback)(np.eye(2))
        np.testing.assert_array_equal(rows.slope, 2 * scale * weights)


def test_markers_compile_nothing():
    tree = {"x": np.ones(2)}
    assert msc.stop_gradient(tree)["x"] is not tree["x"]
    assert msc.checkpoint(open)(__file__).close() is None
