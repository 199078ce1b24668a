"""Runs programs under CPython, on the VM and as native code, and compares what they do.

A program is an ordinary model file that ends in `CASES = [(function, argument, ...), ...]`. Every size is exported as
dynamic, so that nothing folds at build time. The file may also list functions in `EXACT` (they must give NumPy's very
bits and scalar types) and in `MAY_RAISE` (they may raise OverflowError instead, as a stated limit). Where it defines
`NAME_expected`, that is the reference for `NAME`. Cases run in order, so globals carry from one to the next.

pytest runs every file in tests/programs; `python -m tests.differential FILE` runs any one.
"""
