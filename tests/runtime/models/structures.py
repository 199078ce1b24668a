"""Results whose class the wire format lacks, and results that contain their own type."""

import collections
from dataclasses import dataclass

import numpy as np
from ml_dtypes import bfloat16
from scipy.sparse import csr_array

import msc


@msc.export("int")
def containers(n):
    groups = collections.defaultdict(list)
    for k in range(n):
        groups[k % 2].append(k)
    recent = collections.deque(range(n), maxlen=3)
    recent.rotate(1)
    sets = {frozenset(range(k)) for k in range(n)}
    return (
        groups,
        recent,
        sets,
        collections.Counter("abca" * n),
        [range(1, n, 2), slice(None, n)],
        np.ones(n, complex).tolist(),
    )


@dataclass
class Node:
    key: int
    left: "Node | None" = None
    right: "Node | None" = None


def _insert(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.left = _insert(node.left, key)
    else:
        node.right = _insert(node.right, key)
    return node


@msc.export("list[int]")
def tree(keys):
    root = None
    for key in keys:
        root = _insert(root, key)
    return root


@msc.export("int")
def ring(n):
    first = tree(list(range(n)))
    first.left = first
    return first


@msc.export("int")
def document(depth):
    if depth <= 0:
        return "leaf" if depth else None
    if depth % 2:
        return [document(k) for k in range(-1, depth)]
    return {str(k): document(k) for k in range(depth)}


@msc.export("int")
def expression(depth):
    return ("+", expression(depth - 1), expression(depth - 2)) if depth > 0 else depth


@msc.export("csr[f64, m, n], f64[n]")
def product(matrix, x):
    return matrix @ x


@msc.export("coo[f32, ?, 3]")
def converted(matrix):
    return matrix.T, matrix.tocsr(), csr_array(matrix.toarray()).T


@msc.export("bf16[n, 2], f64[n]")
def narrowed(x, wide):
    x[:, 0] = x[:, 1].astype(np.float32) / 3
    return x.T, wide.astype(bfloat16), wide.astype(np.float32).astype(x.dtype), isinstance(x, np.ndarray)
