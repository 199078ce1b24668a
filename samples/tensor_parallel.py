"""The model of distilgpt2.py, unchanged, with every large weight split between the ranks as in Megatron-LM.

Each rank has some of the attention heads, of the hidden units and of the vocabulary, so a layer takes two all_reduce.

RANKS=2 msc build samples/tensor_parallel.py
mpiexec -n 2 msc run dist/tensor_parallel generate '[464, 3139, 286, 4881, 318]' 8
"""

import os

import distilgpt2

import msc

RANKS = int(os.environ.get("RANKS", 2))
BY_ROWS, BY_COLUMNS = (RANKS, 1), (1, RANKS)


def weights_of(block):
    """Each with its strategy. One matrix makes the queries, the keys and the values, and all three go by heads."""
    qkv = block.attention.qkv.weight
    return [
        (qkv.reshape(len(qkv), 3, block.attention.heads, -1), (1, 1, RANKS, 1)),
        (block.attention.output.weight, BY_ROWS),
        (block.up.weight, BY_COLUMNS),
        (block.down.weight, BY_ROWS),
    ]


model = distilgpt2.model
WEIGHTS, STRATEGIES = zip((model.words, BY_ROWS), *(each for block in model.blocks for each in weights_of(block)))


@msc.export("i64[length<=1024], int")
def generate(prompt, max_new_tokens):
    # A strategy applies to the memory of an argument, by whatever name the function then reaches it.
    return msc.shard(lambda *weights: distilgpt2.generate(prompt, max_new_tokens), STRATEGIES)(*WEIGHTS)


@msc.export("i64[length<=1024]")
def log_probabilities(ids):
    return msc.shard(lambda *weights: distilgpt2.log_probabilities(ids), STRATEGIES)(*WEIGHTS)
