"""`msc.shard`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msc
from msc.compiler.frontend.transforms.splitting import from_parts, split, to_parts
from msc.compiler.frontend.transforms.trees import ARGUMENTS
from msc.compiler.library.transforms.trees import Tree


@dataclass(frozen=True, eq=False)
class _Sharded:
    f: Any
    in_strategy: Tree
    out_strategy: Tree
    parameter_plan: Tree
    local: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.local:
            args = from_parts(ARGUMENTS, self.in_strategy, args)
        split(ARGUMENTS, self.in_strategy, args)
        if self.parameter_plan is not None:
            split("the parameters", self.parameter_plan, self.f.parameters_dict())
        result = self.f(*args, **kwargs)
        split("the result", self.out_strategy, result)
        return to_parts("the result", self.out_strategy, result) if self.local else result


def shard(
    f: Callable[..., Any],
    in_strategy: Tree,
    out_strategy: Tree = None,
    parameter_plan: Tree = None,
    *,
    local: bool = False,
) -> Callable[..., Any]:
    """`f`, with its work spread over several ranks. The result is the same, but for the order of sums.

    A strategy gives, for each argument, the number of parts along each of its axes; None leaves an argument as it
    is. For a Cell, `parameter_plan` has the strategies of parameters by name. With `local`, each process of
    `mpiexec` passes and gets only its part of the arrays that are split.
    """
    return msc.jit(_Sharded(f, in_strategy, out_strategy, parameter_plan, local))
