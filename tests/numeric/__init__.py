"""Seeded comparisons of the NumPy library with NumPy, and of its derivatives with finite differences.

pytest tries each call on a sample of its types. `MSC_SWEEP=7 pytest tests/numeric` tries every dtype kind and rank,
with that seed, and also compares the strides of each result and whether it is a view.
"""
