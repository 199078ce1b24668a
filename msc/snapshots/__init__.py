"""Lists all that a function can reach. That is what `msc.jit` and the build cache know compiled code by."""
