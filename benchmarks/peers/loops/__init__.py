"""Explicit loops, which Numba and Pythran share: Numba threads a `prange`, and Pythran reads the comment above it."""
