"""The suite's kernels as each peer needs them to be at its fastest.

A port keeps the kernel's algorithm. It may reorder and fuse loops, change layouts, reuse buffers, leave out checks and
call BLAS for a product, but doesn't hand the whole kernel to a library routine such as LAPACK's.
"""
