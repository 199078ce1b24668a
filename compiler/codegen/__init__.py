"""From scheduled IR, through MLIR and LLVM, to machine code."""
