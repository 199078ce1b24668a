"""Gradients, directional derivatives and Taylor series. In plain Python, each is compiled when it is called."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend import closures
from msc.compiler.frontend.transforms import differentiation
from msc.compiler.frontend.transforms.arguments import fixed_items, refuse, with_extra
from msc.compiler.frontend.transforms.trees import each_form, has_forms, tree_map
from msc.compiler.library.transforms.trees import Tree, conjugated

Function = Callable[..., Any]
Argnums = int | Sequence[int]


@msc.constexpr
def positions(argnums: Argnums | None, count: int) -> tuple[int, ...]:
    chosen = () if argnums is None else (argnums,) if isinstance(argnums, int) else tuple(argnums)
    for number in chosen:
        if not isinstance(number, int) or not -count <= number < count:
            raise TypeError(f"argnums has {number!r}, but the call has {count} positional arguments")
    if len({number % count for number in chosen}) < len(chosen):
        raise ValueError(f"argnums names an argument twice: {argnums}")
    return tuple(number % count for number in chosen)


def of_chosen(f: Function, chosen: tuple[int, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function:
    """`f` as a function of the chosen arguments alone."""

    def partial(*own: Any) -> Any:
        return f(*[own[chosen.index(at)] if at in chosen else args[at] for at in range(len(args))], **kwargs)

    return partial


def paired(f: Function, has_aux: bool) -> Function:
    """`f` as a function that gives its result and its auxiliary data, which may be None."""
    return lambda *args: with_extra(f(*args), has_aux)


def _unit(value: Any) -> float:
    if not isinstance(value, float | np.floating | np.ndarray) or np.ndim(value) or np.asarray(value).dtype.kind != "f":
        refuse(
            "a gradient needs a function whose result is one real floating-point number, but this gives {}",
            "sum the result, take its real part, or use `msc.jacrev`; pass other results with `has_aux=True`",
            value,
        )
    return 1.0


@dataclass(frozen=True, eq=False)
class _Gradient:
    f: Function
    argnums: Argnums | None
    weights: Tree
    has_aux: bool
    with_value: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if has_forms(args):
            return each_form(self, *args, **kwargs)
        chosen = positions(self.argnums, len(args))
        weights = (
            () if self.weights is None else (self.weights,) if isinstance(self.weights, np.ndarray) else self.weights
        )
        function = paired(of_chosen(self.f, chosen, args, kwargs), self.has_aux)
        value, aux, tape = differentiation.linearize(function, tuple([args[at] for at in chosen]), weights)
        of_args, of_weights = conjugated(differentiation.pull(tape, _unit(value), weights))
        of_args = of_args[0] if isinstance(self.argnums, int) else of_args
        if isinstance(self.weights, np.ndarray):
            of_weights = of_weights[0]
        elif isinstance(self.weights, list):
            of_weights = tuple(of_weights)
        gradient = of_args if self.weights is None else of_weights if self.argnums is None else (of_args, of_weights)
        if self.with_value:
            return ((value, aux) if self.has_aux else value), gradient
        return (gradient, aux) if self.has_aux else gradient


def _gradient(f: Function, argnums: Argnums | None, weights: Tree, has_aux: bool, with_value: bool) -> Function:
    if argnums is None and weights is None:
        raise ValueError("argnums and weights are both None, so there is nothing to differentiate with respect to")
    return msc.jit(_Gradient(f, argnums, weights, has_aux, with_value))


def grad(f: Function, argnums: Argnums | None = 0, weights: Tree = None, has_aux: bool = False) -> Function:
    """The gradient of `f`, with respect to the arguments that `argnums` names, or the parameters in `weights`.

    With both, it gives the pair. With `has_aux`, `f` returns (value, aux) and its gradient (gradient, aux).
    """
    return _gradient(f, argnums, weights, has_aux, with_value=False)


def value_and_grad(f: Function, argnums: Argnums | None = 0, weights: Tree = None, has_aux: bool = False) -> Function:
    """As `grad`, but gives (value, gradient), or with `has_aux` ((value, aux), gradient)."""
    return _gradient(f, argnums, weights, has_aux, with_value=True)


@msc.jit
def jvp(f: Function, primals: Sequence[Tree], tangents: Sequence[Tree], has_aux: bool = False) -> Any:
    """(f(*primals), its derivative along `tangents`), and with `has_aux` the auxiliary data."""
    if has_forms(primals, tangents):
        return each_form(jvp, f, primals, tangents, has_aux)
    value, aux, (tangent,) = differentiation.taylor(paired(f, has_aux), _arguments(primals), (tangents,))
    return (value, tangent, aux) if has_aux else (value, tangent)


def _arguments(primals: Sequence[Tree]) -> Any:
    return fixed_items(primals, "the primals, a tuple with an item for each argument,")


def linearized(f: Function, primals: tuple[Tree, ...], has_aux: bool) -> tuple[Tree, Tree, Function]:
    """The value, the auxiliary data and the pullback."""
    value, aux, tape = differentiation.linearize(paired(f, has_aux), primals, ())

    def pullback(cotangent: Tree, *, like: Tree = differentiation.primals_of(tape)) -> Any:  # noqa: B008
        return conjugated(differentiation.pull(tape, conjugated(cotangent), ())[0])

    return value, aux, pullback


@msc.jit
def vjp(f: Function, *primals: Tree, has_aux: bool = False) -> Any:
    """(f(*primals), pullback), and with `has_aux` the auxiliary data.

    The pullback takes a cotangent like the value, and gives a tuple of one for each primal.
    """
    if has_forms(primals):
        return each_form(vjp, f, *primals, has_aux=has_aux)
    value, aux, pullback = linearized(f, primals, has_aux)
    pullback = closures.like(pullback, value)
    return (value, pullback, aux) if has_aux else (value, pullback)


def _scaled(tree: Tree, factor: float) -> Tree:
    return tree_map(lambda leaf: leaf * factor, tree)


@msc.jit
def jet(f: Function, primals: Sequence[Tree], series: Sequence[Sequence[Tree]]) -> tuple[Tree, list[Tree]]:
    """(f(*primals), [its first derivative, its second, ...]) along a curve whose derivatives are `series`.

    `series` has a list for each primal, all of one length.
    """
    arguments = _arguments(primals)
    lists = [fixed_items(each, "each series") for each in fixed_items(series, "the series, one for each primal,")]
    if len(lists) != len(arguments) or len({len(each) for each in lists}) != 1 or not lists[0]:
        refuse("jet needs one series for each primal, all of the same length, and that at least 1", "")
    orders = range(len(lists[0]))
    given = tuple([_scaled(tuple([each[k] for each in lists]), 1 / math.factorial(k + 1)) for k in orders])
    value, _, terms = differentiation.taylor(paired(f, False), arguments, given)
    return value, [_scaled(terms[k], float(math.factorial(k + 1))) for k in orders]
