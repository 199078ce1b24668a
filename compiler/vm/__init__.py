"""The reference machine, which runs the IR at any stage."""
