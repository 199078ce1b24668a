"""From kernels to machine code, through MLIR and LLVM."""
