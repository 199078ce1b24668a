"""Random programs, compared between CPython, the VM and native code.

pytest tries a few. `MSC_FUZZ_BATCHES=50 MSC_FUZZ_SEED=7 pytest tests/fuzzing` tries more, and others. A function that
differs is cut down to the statements that matter, and printed.
"""
