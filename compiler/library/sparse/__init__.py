"""SciPy's sparse arrays, as compiled code has them."""
