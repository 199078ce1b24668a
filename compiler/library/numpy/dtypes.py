"""Questions about dtypes, which are all answered while building."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Like
from msc.compiler.library.numpy.marks import at_build_time, implements


@at_build_time("the dtype")
def _can_cast(source: Like, target: Like, casting: Like) -> bool:
    return bool(np.can_cast(source, target, casting))


@implements("numpy.can_cast")
def can_cast(from_: Like, to: Like, casting: str = "safe") -> bool:
    return _can_cast(from_.dtype if isinstance(from_, (np.ndarray, np.generic)) else from_, to, casting)


@implements("numpy.isdtype")
@at_build_time("the dtype")
def isdtype(dtype: Like, kind: Like) -> bool:
    return np.isdtype(dtype, kind)
