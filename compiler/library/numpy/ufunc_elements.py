"""The ufuncs that the IR lacks, each as a function of one element."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Like
from msc.compiler.library.numpy.marks import element_of


@element_of("numpy.deg2rad", "numpy.radians")
def radians(x: Like) -> Like:
    return x * (np.pi / 180)


@element_of("numpy.rad2deg", "numpy.degrees")
def degrees(x: Like) -> Like:
    return x * (180 / np.pi)


@element_of("numpy.divmod")
def divmod_(x: Like, y: Like) -> tuple[Like, Like]:
    return x // y, x % y


@element_of("numpy.modf")
def modf(x: Like) -> tuple[Like, Like]:
    whole = np.trunc(x)
    return np.copysign(x.dtype.type(0) if np.isinf(x) else x - whole, x), whole


@element_of("numpy.frexp")
def frexp(x: Like) -> tuple[Like, Like]:
    wide = np.float64(x)
    if wide == 0 or not np.isfinite(wide):
        return wide, np.int64(0)
    shift = 64 * np.int64(abs(wide) < 2.0**-1022)  # makes a subnormal number normal
    bits = np.ldexp(wide, shift).view(np.int64)
    return (bits & ~(0x7FF << 52) | 1022 << 52).view(np.float64), (bits >> 52 & 0x7FF) - 1022 - shift
