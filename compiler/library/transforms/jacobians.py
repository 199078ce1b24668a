"""Whole Jacobians, as a derivative along each direction of a basis. The function itself runs once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.transforms import differentiation
from msc.compiler.frontend.transforms.arguments import refuse
from msc.compiler.frontend.transforms.lanes import for_lanes
from msc.compiler.frontend.transforms.trees import each_form, has_forms, tree_map
from msc.compiler.library.transforms.derivatives import Argnums, Function, linearized, of_chosen, paired, positions
from msc.compiler.library.transforms.trees import Tree, is_complex, shaped_like


def _in_turn(function: Any, tree: Tree) -> tuple[Tree, int]:
    """The tree of `function(leaf, start)`, where each leaf's elements start after the last one's; and their number."""
    end = 0

    def visit(leaf: Any) -> Any:
        nonlocal end
        start, end = end, end + np.size(leaf)
        return function(leaf, start)

    return tree_map(visit, tree), end


def _for_basis(function: Function, tree: Tree) -> Tree:
    """Stacks `function` of each tree like the given one that has a single 1 among zeros."""

    def check(leaf: Any, start: int) -> None:
        if is_complex(leaf):
            refuse(
                "a Jacobian can't be taken along {}",
                "use `jacrev` for complex arguments, `jacfwd` for complex results",
                leaf,
            )

    def direction(lane: int) -> Tree:
        return _in_turn(lambda leaf, start: shaped_like(leaf, np.arange(np.size(leaf)) == lane - start), tree)[0]

    return for_lanes(lambda lane: function(direction(lane)), _in_turn(check, tree)[1])


def _rows(stack: Any, leaf: Any, start: int) -> Any:
    return stack[start : start + np.size(leaf)]


def _block(rows: Any, shape: tuple[int, ...]) -> Any:
    return rows.reshape(shape) if shape else rows[0]


@dataclass(frozen=True, eq=False)
class _Jacobian:
    f: Function
    argnums: Argnums
    has_aux: bool
    is_forward: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if has_forms(args):
            return each_form(self, *args, **kwargs)
        chosen = positions(self.argnums, len(args))
        f, primals = of_chosen(self.f, chosen, args, kwargs), tuple([args[at] for at in chosen])
        jacobian, aux = self._forward(f, primals) if self.is_forward else self._reverse(f, primals)
        return (jacobian, aux) if self.has_aux else jacobian

    def _picked(self, of_primals: Tree) -> Tree:
        return of_primals[0] if isinstance(self.argnums, int) else of_primals

    def _forward(self, f: Function, primals: Tree) -> tuple[Tree, Tree]:
        def along(tangents: Tree) -> Tree:
            _, aux, (tangent,) = differentiation.taylor(paired(f, self.has_aux), primals, (tangents,))
            return tangent, aux

        def blocks(stack: Any) -> Tree:
            def block(leaf: Any, start: int) -> Any:
                return _block(np.moveaxis(_rows(stack, leaf, start), 0, -1), (*stack.shape[1:], *np.shape(leaf)))

            return self._picked(_in_turn(block, primals)[0])

        stacks, aux = _for_basis(along, primals)
        return tree_map(blocks, stacks), tree_map(lambda leaf: leaf[0] if isinstance(leaf, np.ndarray) else leaf, aux)

    def _reverse(self, f: Function, primals: Tree) -> tuple[Tree, Tree]:
        value, aux, pullback = linearized(f, primals, self.has_aux)
        stacks = self._picked(_for_basis(pullback, value))

        def blocks(leaf: Any, start: int) -> Tree:
            return tree_map(
                lambda stack: _block(_rows(stack, leaf, start), (*np.shape(leaf), *stack.shape[1:])), stacks
            )

        return _in_turn(blocks, value)[0], aux


def jacfwd(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The Jacobian of `f`, a column at a time: best for few inputs. Its axes are the result's, then the argument's."""
    return msc.jit(_Jacobian(f, argnums, has_aux, is_forward=True))


def jacrev(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """As `jacfwd`, a row at a time: best when `f` has few outputs."""
    return msc.jit(_Jacobian(f, argnums, has_aux, is_forward=False))


def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The second derivatives of `f`."""
    return jacfwd(jacrev(f, argnums, has_aux), argnums, has_aux)
