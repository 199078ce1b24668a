"""A step of AdamW, with clipping, on a causal language model of two blocks."""

import numpy as np

import msc
from msc import nn

WORDS, LENGTH, WIDTH, HEADS = 1024, 64, 128, 4


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH, epsilon=1e-5)
        self.attention = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.norm2 = nn.LayerNorm(WIDTH, epsilon=1e-5)
        self.up, self.down = nn.Dense(WIDTH, 4 * WIDTH, activation=nn.GELU()), nn.Dense(4 * WIDTH, WIDTH)

    def construct(self, x):
        h, future = self.norm1(x), ~np.tri(x.shape[1], dtype=bool)
        x = x + self.attention(h, h, h, need_weights=False, attn_mask=future)[0]
        return x + self.down(self.up(self.norm2(x)))


class LanguageModel(nn.Cell):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.SequentialCell(Block(), Block())
        self.norm, self.head = nn.LayerNorm(WIDTH, epsilon=1e-5), nn.Dense(WIDTH, WORDS)

    def construct(self, ids):
        return self.head(self.norm(self.blocks(self.words(ids) + self.places(np.arange(ids.shape[1])))))


net, criterion = LanguageModel().set_train(), nn.CrossEntropyLoss()
optimizer = nn.AdamW(net.trainable_params(), 1e-3, weight_decay=1e-2)


def loss_of(ids, following):
    return criterion(net(ids).reshape(-1, WORDS), following.ravel())


@msc.export("i64[n, t], i64[n, t]")
def transformer(ids, following):
    loss, gradients = msc.value_and_grad(loss_of, None, optimizer.parameters)(ids, following)
    optimizer(nn.clip_by_global_norm(gradients, 1.0))
    return loss


def inputs(rng):
    return tuple(rng.integers(0, WORDS, (2, 16, LENGTH)))
