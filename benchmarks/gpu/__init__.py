"""Benchmarks for a machine with a GPU. They time artifacts built beforehand, and need only NumPy and the peers."""
