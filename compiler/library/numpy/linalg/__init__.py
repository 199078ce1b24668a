"""`numpy.linalg`. As in NumPy, the work is done in double precision whatever the dtype of the result."""
