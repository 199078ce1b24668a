"""Counts of what a module holds."""

from collections import Counter


def counts(ops):
    return Counter(op.primitive.name for op in ops)


def kernels(module):
    return [function for function in module.functions.values() if function.kernel]


def buffers(module):
    return [op for op in module.walk() if op.primitive.name == "alloc" and "place" not in op.attributes]


def loops(module, name):
    return [op for op in module.walk() if op.primitive.name == name]
