"""NumPy and Python's built-ins, written in Python and compiled by the front end like any model."""
