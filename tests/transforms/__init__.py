"""Checks the transforms against finite differences, and against each other.

`python -m tests.transforms FILE... [-e ENGINE] [-k WORD] [-c CHECK]` takes any file of functions from one vector of
floats to one float.
"""
