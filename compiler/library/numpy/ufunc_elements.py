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
    size = x.dtype.type(0) if np.isinf(x) else (whole - x if np.signbit(x) else x - whole)
    return (-size if np.signbit(x) else size), whole


@element_of("numpy.frexp")
def frexp(x: Like) -> tuple[Like, Like]:
    wide = np.float64(x)
    if wide == 0 or not np.isfinite(wide):
        return wide, np.int64(0)
    shift = 64 * np.int64(abs(wide) < 2.0**-1022)  # makes a subnormal number normal
    exponent = (np.ldexp(wide, shift).view(np.int64) >> 52 & 0x7FF) - 1022 - shift
    return np.ldexp(wide, -exponent), exponent
