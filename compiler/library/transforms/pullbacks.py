"""The pullback that `msc.vjp` gives plain Python. Its tape is in one library; another calls it through the host."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

import msc
from msc.compiler.frontend.transforms.trees import tree_map
from msc.compiler.library.python.marks import replaces
from msc.compiler.library.transforms.trees import Tree, ravel, unravel
from msc.jitted import NativeClosure

_ALIVE = WeakValueDictionary[int, NativeClosure]()


@dataclass(frozen=True, eq=False)
class Pullback:
    native: NativeClosure
    like: Tree
    """Has the structure, dtypes and shapes of the result."""
    identity: NDArray[np.int64]
    """Of `native`. An array is an input of compiled code, so all pullbacks of one type share theirs."""

    def __call__(self, cotangent: Tree, /) -> Any:
        return self.native(cotangent)


def pullback_of(parts: list[Any]) -> Pullback:
    native, like = parts
    _ALIVE[id(native)] = native
    return Pullback(native, like, np.array(id(native)))


def blank(tree: Tree) -> Tree:
    return tree_map(lambda leaf: np.empty_like(leaf) if isinstance(leaf, np.ndarray) else leaf, tree)


@msc.callback("f64[?]")
def pull_on_host(identity: NDArray[np.int64], cotangent: Tree) -> Any:
    return msc.jit(ravel)(_ALIVE[int(identity)](cotangent))


@replaces(Pullback.__call__)
def call(self: Pullback, cotangent: Tree, /) -> Any:
    return unravel(self.like, pull_on_host(self.identity, cotangent))
