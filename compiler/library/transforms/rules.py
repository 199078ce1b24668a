"""Calls a function whose derivative and batched form are given by rules. The library and `msc.primitive` use it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from msc.compiler.frontend.transforms import differentiation
from msc.compiler.frontend.transforms.rules import call_with_rules
from msc.compiler.frontend.transforms.trees import tree_map
from msc.compiler.library.transforms.trees import Tree, conjugated

Rule = Callable[..., Any] | None


def with_rules(
    body: Callable[..., Any],
    *arguments: Any,
    jvp: Rule = None,
    vjp: Rule = None,
    vmap: Rule = None,
    by_steps: bool = False,
) -> Any:
    """`body(*arguments)`, which must not write to them.

    - `jvp(arguments, result, tangents)` gives the result's tangent. `tangents` is a tuple like `arguments`.
    - `vjp(arguments, result, cotangent)` gives a tuple of cotangents like `arguments`, by JAX's convention.
    - `vmap(*arguments)` takes each array and number with a first axis over the batch, and gives the result likewise.

    What is not floating has None for its derivative. Either derivative rule is enough, the other being its transpose.
    A rule may call the function that it belongs to.
    `by_steps` says that where the rules are lost, as in stored IR, differentiating the steps of `body` will do.
    """

    def push(primals: Tree, result: Tree, tangents: Tree) -> Tree:
        if jvp is not None:
            return jvp(primals, result, tangents)
        return _transpose(lambda given: pull(primals, result, given), result, tangents)

    def pull(primals: Tree, result: Tree, cotangent: Tree) -> Tree:
        if vjp is not None:
            return conjugated(vjp(primals, result, conjugated(cotangent)))
        return _transpose(lambda given: push(primals, result, given), primals, cotangent)

    def forward(primals: Tree, result: Tree, series: tuple[Tree, ...]) -> tuple[Tree, ...]:
        terms: tuple[Tree, ...] = (push(primals, result, series[0]),)
        for order in range(1, len(series)):
            terms += (_next_term(push, primals, result, series[: order + 1], terms),)
        return terms

    def reverse(primals: Tree, result: Tree, cotangents: tuple[Tree]) -> tuple[Tree]:
        return (pull(primals, result, cotangents[0]),)

    has_rule = jvp is not None or vjp is not None
    return call_with_rules(
        body,
        arguments,
        forward if has_rule else None,
        reverse,
        vmap,
        (jvp is None, vjp is None),
        has_rule and not by_steps,
    )


def _is_floating(leaf: Any) -> bool:
    return isinstance(leaf, float | complex | np.inexact) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind in "fc")


def _floating(tree: Tree) -> Tree:
    return tree_map(lambda leaf: leaf if _is_floating(leaf) else None, tree)


def _transpose(linear: Callable[[Tree], Tree], like: Tree, cotangent: Tree) -> Tree:
    zeros = tree_map(
        lambda leaf: np.zeros_like(leaf) if isinstance(leaf, np.ndarray) else type(leaf)(0), _floating(like)
    )
    _, _, tape = differentiation.linearize(lambda given: (linear(given), None), (zeros,), ())
    return differentiation.pull(tape, cotangent, ())[0][0]


def _next_term(push: Callable[..., Any], primals: Tree, result: Tree, series: Tree, terms: Tree) -> Tree:
    """y' = push(x, y, x'), so the next Taylor coefficient of y follows from the last of that."""
    count = len(terms)

    def slope(x: Tree, y: Tree, dx: Tree) -> Tree:
        whole = tree_map(lambda fixed, varied: fixed if varied is None else varied, (primals, result), (x, y))
        return push(*whole, dx), None

    def times(tree: Tree, factor: float) -> Tree:
        return tree_map(lambda leaf: leaf * factor, tree)

    given = tuple([(series[k], terms[k], times(series[k + 1], k + 2.0)) for k in range(count)])
    _, _, coefficients = differentiation.taylor(slope, (_floating(primals), _floating(result), series[0]), given)
    return times(coefficients[-1], 1 / (count + 1))
