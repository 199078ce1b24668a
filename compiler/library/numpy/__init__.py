"""NumPy, `scipy.special` and `math`, written in the Python that msc compiles.

Every module here is found by `msc.compiler.frontend.numeric.catalog`, so a function needs nothing but a mark from
`marks`. The code may call any NumPy function that msc supports, and the few operations of `intrinsics`.
Arithmetic on Python numbers is trusted here: it has no overflow or division check.
"""
