"""The IR's operations. Each has its type rule, its effects and its reference meaning in one place."""
