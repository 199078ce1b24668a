"""The operations of the IR, each with its type rule and its meaning."""
