"""Text generation with distilbert/distilgpt2, in plain NumPy.

The weights (350 MB) come from the Hugging Face hub the first time. `generate` continues the token ids of a prompt
greedily, with a key/value cache, and `log_probabilities` scores a text: its perplexity is `exp(-mean)` of the result.
"""

import json
import math

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import msc

REPOSITORY = "distilbert/distilgpt2"


def gelu(x):
    return 0.5 * x * (1.0 + np.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * x * x * x)))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


class Linear:
    def __init__(self, weights, name):
        self.weight = weights[f"{name}.weight"]  # GPT-2 stores it as (inputs, outputs).
        self.bias = weights[f"{name}.bias"]

    def __call__(self, x):
        return x @ self.weight + self.bias


class LayerNorm:
    def __init__(self, weights, name, eps):
        self.weight = weights[f"{name}.weight"]
        self.bias = weights[f"{name}.bias"]
        self.eps = eps

    def __call__(self, x):
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        return centred / np.sqrt(variance + self.eps) * self.weight + self.bias


class CausalAttention:
    def __init__(self, weights, name, heads):
        self.qkv = Linear(weights, f"{name}.c_attn")
        self.output = Linear(weights, f"{name}.c_proj")
        self.heads = heads

    def split_heads(self, x):
        length, width = x.shape
        return x.reshape(length, self.heads, width // self.heads).transpose(1, 0, 2)

    def __call__(self, x, keys, values, start):
        """Attends from the positions that begin at `start`, and adds their keys and values to the cache."""
        end = start + len(x)
        q, k, v = (self.split_heads(part) for part in np.split(self.qkv(x), 3, axis=-1))
        keys[:, start:end] = k
        values[:, start:end] = v
        scores = q @ keys[:, :end].transpose(0, 2, 1) / math.sqrt(q.shape[-1])
        visible = np.arange(end) <= np.arange(start, end)[:, None]
        context = softmax(np.where(visible, scores, -np.inf)) @ values[:, :end]
        return self.output(context.transpose(1, 0, 2).reshape(x.shape))


class Block:
    def __init__(self, weights, name, config):
        self.attention_norm = LayerNorm(weights, f"{name}.ln_1", config["layer_norm_epsilon"])
        self.attention = CausalAttention(weights, f"{name}.attn", config["n_head"])
        self.mlp_norm = LayerNorm(weights, f"{name}.ln_2", config["layer_norm_epsilon"])
        self.up = Linear(weights, f"{name}.mlp.c_fc")
        self.down = Linear(weights, f"{name}.mlp.c_proj")

    def __call__(self, x, keys, values, start):
        x = x + self.attention(self.attention_norm(x), keys, values, start)
        return x + self.down(gelu(self.up(self.mlp_norm(x))))


class GPT2:
    def __init__(self, weights, config):
        self.words = weights["transformer.wte.weight"]
        self.positions = weights["transformer.wpe.weight"]
        self.blocks = [Block(weights, f"transformer.h.{i}", config) for i in range(config["n_layer"])]
        self.norm = LayerNorm(weights, "transformer.ln_f", config["layer_norm_epsilon"])
        self.heads = config["n_head"]
        self.end_of_text = config["eos_token_id"]

    def new_cache(self, length):
        shape = (len(self.blocks), self.heads, length, self.words.shape[1] // self.heads)
        return np.zeros(shape, np.float32), np.zeros(shape, np.float32)

    def __call__(self, ids, keys, values, start):
        x = self.words[ids] + self.positions[start : start + len(ids)]
        for i, block in enumerate(self.blocks):
            x = block(x, keys[i], values[i], start)
        return self.norm(x)

    def logits(self, states):
        return states @ self.words.T


with open(hf_hub_download(REPOSITORY, "config.json")) as file:
    model = GPT2(load_file(hf_hub_download(REPOSITORY, "model.safetensors")), json.load(file))


@msc.export("i64[length<=1024], int")
def generate(prompt, max_new_tokens):
    """The tokens that follow the prompt, up to and including the one that ends the text."""
    if len(prompt) == 0:
        raise ValueError("the prompt is empty")
    limit = min(len(prompt) + max_new_tokens, len(model.positions))
    keys, values = model.new_cache(limit)
    tokens = []
    unread, position = prompt, 0
    while len(prompt) + len(tokens) < limit:
        states = model(unread, keys, values, position)
        token = int(np.argmax(model.logits(states[-1])))
        tokens.append(token)
        if token == model.end_of_text:
            break
        position += len(unread)
        unread = np.array([token])
    return np.array(tokens, np.int64)


@msc.export("i64[length<=1024]")
def log_probabilities(ids):
    """The log-probability of each token but the first, given those before it."""
    keys, values = model.new_cache(len(ids))
    logits = model.logits(model(ids[:-1], keys, values, 0))
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted[np.arange(len(shifted)), ids[1:]] - np.log(np.exp(shifted).sum(axis=-1))
