"""Numbers and arrays: the few operations that emit IR directly. The rest of NumPy is `msc.compiler.library.numpy`."""
