"""Models with state: parameters, Cells, sparse matrices and built models as parts."""
