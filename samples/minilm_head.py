"""Trains a new classifier on top of the built MiniLM, whose code is inlined from its artifact.

    msc build samples/minilm.py
    msc build samples/minilm_head.py

`MINILM` names the first artifact, if it isn't in dist/minilm.
"""

import os

import msc
from msc import nn

minilm = msc.load(os.environ.get("MINILM", "dist/minilm"))
head = nn.Dense(384, 2)
criterion = nn.CrossEntropyLoss()
optimizer = nn.Adam(head.trainable_params(), learning_rate=0.05)


def loss(ids, attention_mask, labels):
    return criterion(head(minilm.embed(ids, attention_mask)), labels)


@msc.export("i64[batch, length], i64[batch, length], i64[batch]")
def train_step(ids, attention_mask, labels):
    value, gradients = msc.value_and_grad(loss, None, optimizer.parameters)(ids, attention_mask, labels)
    optimizer(gradients)
    return value


@msc.export("i64[batch, length], i64[batch, length]")
def classify(ids, attention_mask):
    return head(minilm.embed(ids, attention_mask)).argmax(axis=1)
