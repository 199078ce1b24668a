"""From a model's source to IR, and from IR to machine code."""
