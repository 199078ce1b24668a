"""`np.poly1d`: a vector of coefficients that can be called, and that does arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.polynomials import without_leading_zeros


@dataclass(frozen=True, eq=False, repr=False)
class Polynomial:
    coeffs: Array

    @property
    def coefficients(self) -> Array:
        return self.coeffs

    @property
    def order(self) -> int:
        return len(self.coeffs) - 1

    @property
    def roots(self) -> Like:
        return np.roots(self.coeffs)

    c = coef = coefficients
    r = roots

    def __array__(self) -> Array:
        return self.coeffs

    def __repr__(self) -> str:
        raise NotImplementedError("a poly1d can't be printed in compiled code; print its `coeffs`")

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Like]:
        yield from self.coeffs

    def __getitem__(self, power: int) -> Like:
        return self.coeffs[self.order - power] if 0 <= power <= self.order else self.coeffs.dtype.type(0)

    def __call__(self, val: Like) -> Like:
        if isinstance(val, Polynomial):
            raise NotImplementedError("composing polynomials is not supported")
        return np.polyval(self.coeffs, val)

    def __eq__(self, other: object) -> Like:
        return isinstance(other, Polynomial) and len(self) == len(other) and (self.coeffs == other.coeffs).all()

    def __neg__(self) -> "Polynomial":
        return Polynomial(-self.coeffs)

    def __add__(self, other: Like) -> "Polynomial":
        return poly1d(np.polyadd(self.coeffs, poly1d(other).coeffs))

    def __sub__(self, other: Like) -> "Polynomial":
        return poly1d(np.polysub(self.coeffs, poly1d(other).coeffs))

    def __mul__(self, other: Like) -> "Polynomial":
        return poly1d(self.coeffs * other if np.isscalar(other) else np.polymul(self.coeffs, poly1d(other).coeffs))

    __radd__, __rmul__ = __add__, __mul__

    def deriv(self, m: int = 1) -> "Polynomial":
        return poly1d(np.polyder(self.coeffs, m))

    def integ(self, m: int = 1, k: Like = 0) -> "Polynomial":
        return poly1d(np.polyint(self.coeffs, m, k))


@implements("numpy.poly1d")
def poly1d(c_or_r: Like, r: bool = False) -> Polynomial:
    if isinstance(c_or_r, Polynomial):
        return c_or_r
    return Polynomial(without_leading_zeros(np.poly(c_or_r) if r else c_or_r))
