"""Dense, Embedding, Flatten and Dropout."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from msc.checks import check_indices, check_shape
from msc.nn import functional
from msc.nn.activations import get_activation
from msc.nn.cell import Cell
from msc.nn.initializers import Init, generator, initial
from msc.parameters import Array, Parameter
from msc.sparse.rows import RowTensor


class Dense(Cell):
    """`activation(x @ weight.T + bias)`, along the last axis."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Init = None,
        bias_init: Init = None,
        has_bias: bool = True,
        activation: str | Callable[[Array], Array] | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.has_bias = in_channels, out_channels, has_bias
        self.weight = initial(weight_init, (out_channels, in_channels), dtype, in_channels)
        self.bias = initial(bias_init, (out_channels,), dtype, in_channels) if has_bias else None
        self.activation = get_activation(activation)

    def construct(self, x: Array) -> Array:
        y = functional.affine(x, self.weight, self.bias, self.float_type)
        return y if self.activation is None else self.activation(y)


class Embedding(Cell):
    """The rows of `embedding_table` at integer ids. The row `padding_idx` starts as zeros, and is read as zeros.

    The table's gradient is a RowTensor of the rows that were read, or without `sparse` an array.
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        *,
        embedding_table: Init = "normal",
        dtype: DTypeLike = np.float32,
        padding_idx: int | None = None,
        sparse: bool = True,
    ) -> None:
        super().__init__()
        if padding_idx is not None and not 0 <= padding_idx < vocab_size:
            raise ValueError(f"padding_idx is {padding_idx}, but the table has {vocab_size} rows")
        self.vocab_size, self.embedding_size, self.padding_idx = vocab_size, embedding_size, padding_idx
        self.embedding_table = initial(embedding_table, (vocab_size, embedding_size), dtype, embedding_size)
        self.embedding_table.sparse_grad = sparse
        if padding_idx is not None:
            self.embedding_table[padding_idx] = 0

    def construct(self, ids: Array) -> Array:
        ids = np.asarray(ids)
        check_indices("the ids of an Embedding", ids, self.vocab_size)
        rows: Array = self.embedding_table[ids]
        return rows if self.padding_idx is None else np.where(ids[..., None] == self.padding_idx, 0, rows)

    def row_gradient(self, ids: Array, of_result: Array) -> RowTensor:
        """The table's gradient, from that of `self(ids)`."""
        check_shape("the gradient of the result", of_result.shape, (*ids.shape, self.embedding_size))
        rows, values = ids.ravel(), of_result.reshape((ids.size, self.embedding_size))
        values = values if self.padding_idx is None else np.where(rows[:, None] == self.padding_idx, 0, values)
        return RowTensor(rows, values, self.embedding_table.shape)


class Flatten(Cell):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def construct(self, x: Array) -> Array:
        start, stop = range(x.ndim)[self.start_dim], range(x.ndim)[self.end_dim] + 1
        return x.reshape((*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))


class Dropout(Cell):
    """In training, zeroes each element with probability `p` (or keeps it with `keep_prob`), and scales up the rest.

    The mask is a hash of a counter. That is a parameter, so a saved model goes on with the same masks, and each
    element is computed by itself, so threads and vectors don't change them.
    """

    def __init__(self, keep_prob: float = 0.5, p: float | None = None) -> None:
        super().__init__()
        self.p = float(1 - keep_prob if p is None else p)
        if not 0 <= self.p < 1:
            raise ValueError(f"the probability of dropping an element is at least 0 and below 1, not {self.p}")
        self.counter = Parameter(generator().integers(2**62, size=1, dtype=np.uint64), requires_grad=False)

    def construct(self, x: Array) -> Array:
        if self.p == 0 or not self.training:
            return x
        bits = _scrambled(self.counter + np.arange(x.size).astype(np.uint64)).reshape(x.shape)
        self.counter[...] += np.uint64(x.size)
        return np.where(bits >= np.uint32(self.p * 2**32), x * (1 / (1 - self.p)), 0)


def _scrambled(counts: Array) -> Array:
    """The upper half of SplitMix64."""
    z = counts * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits: Array = (z >> np.uint64(32)).astype(np.uint32)
    return bits
