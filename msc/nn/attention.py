"""Multi-head attention."""

import math

import numpy as np
from numpy.typing import DTypeLike

from msc.nn import functional
from msc.nn.basic import Dense, Dropout
from msc.nn.cell import Cell
from msc.nn.initializers import initial
from msc.parameters import Array


class MultiheadAttention(Cell):
    """Takes (length, batch, embed_dim), with `batch_first` (batch, length, embed_dim), or (length, embed_dim).

    A mask is added to the scores, or if it is boolean says where attention is not allowed.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        has_bias: bool = True,
        *,
        batch_first: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"num_heads must divide embed_dim, and {num_heads} doesn't divide {embed_dim}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.batch_first = batch_first
        self.in_proj_weight = initial("xavier_uniform", (3 * embed_dim, embed_dim), dtype, embed_dim)
        self.in_proj_bias = initial("zeros", (3 * embed_dim,), dtype) if has_bias else None
        self.out_proj = Dense(embed_dim, embed_dim, bias_init="zeros", has_bias=has_bias, dtype=dtype)
        self.dropout = Dropout(p=dropout) if dropout else None

    def construct(
        self,
        query: Array,
        key: Array,
        value: Array,
        key_padding_mask: Array | None = None,
        need_weights: bool = True,
        attn_mask: Array | None = None,
        average_attn_weights: bool = True,
    ) -> tuple[Array, Array | None]:
        """The output and, with `need_weights`, the attention of each query to each key."""
        q, k, v = self._heads(query, 0), self._heads(key, 1), self._heads(value, 2)
        scores = (q * (1 / math.sqrt(self.head_dim))) @ k.mT
        if attn_mask is not None:
            scores = _masked(scores, attn_mask if attn_mask.ndim == 2 else attn_mask.reshape(scores.shape))
        if key_padding_mask is not None:
            scores = _masked(scores, key_padding_mask[..., None, None, :])
        weights = functional.softmax(scores)
        if self.dropout is not None:
            weights = self.dropout(weights)
        mixed = (weights @ v).swapaxes(-2, -3)
        output = self.out_proj(self._batch_first(mixed.reshape((*mixed.shape[:-2], self.embed_dim))))
        if not need_weights:
            return output, None
        return output, weights.mean(-3) if average_attn_weights else weights

    def _batch_first(self, x: Array) -> Array:
        """Its own inverse."""
        return x if self.batch_first or x.ndim == 2 else x.swapaxes(0, 1)

    def _heads(self, x: Array, part: int) -> Array:
        """One of the three projections, with shape (batch, heads, length, head_dim)."""
        rows = slice(part * self.embed_dim, (part + 1) * self.embed_dim)
        bias = None if self.in_proj_bias is None else self.in_proj_bias[rows]
        y = functional.affine(self._batch_first(x), self.in_proj_weight[rows], bias, self.float_type)
        return y.reshape((*y.shape[:-1], self.num_heads, self.head_dim)).swapaxes(-2, -3)


def _masked(scores: Array, mask: Array) -> Array:
    return np.where(mask, -math.inf, scores) if mask.dtype == np.bool_ else scores + mask.astype(scores.dtype)
