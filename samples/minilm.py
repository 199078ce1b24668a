"""Sentence embeddings with sentence-transformers/all-MiniLM-L6-v2, in plain NumPy.

The weights (90 MB) come from the Hugging Face hub the first time. `embed` takes token ids and an attention mask, as
the model's tokenizer gives them, and returns one unit vector of 384 numbers for each sentence.
"""

import json
import math

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy.special import erf

import msc

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"


def gelu(x):
    return 0.5 * x * (1.0 + erf(x / math.sqrt(2.0)))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


class Linear:
    def __init__(self, weights, name):
        self.weight = weights[f"{name}.weight"]
        self.bias = weights[f"{name}.bias"]

    def __call__(self, x):
        return x @ self.weight.T + self.bias


class LayerNorm:
    def __init__(self, weights, name, eps):
        self.weight = weights[f"{name}.weight"]
        self.bias = weights[f"{name}.bias"]
        self.eps = eps

    def __call__(self, x):
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        return centred / np.sqrt(variance + self.eps) * self.weight + self.bias


class SelfAttention:
    def __init__(self, weights, name, heads):
        self.query = Linear(weights, f"{name}.self.query")
        self.key = Linear(weights, f"{name}.self.key")
        self.value = Linear(weights, f"{name}.self.value")
        self.output = Linear(weights, f"{name}.output.dense")
        self.heads = heads

    def split_heads(self, x):
        batch, length, width = x.shape
        return x.reshape(batch, length, self.heads, width // self.heads).transpose(0, 2, 1, 3)

    def __call__(self, x, padding):
        q = self.split_heads(self.query(x))
        k = self.split_heads(self.key(x))
        v = self.split_heads(self.value(x))
        scores = q @ k.transpose(0, 1, 3, 2) / math.sqrt(q.shape[-1]) + padding
        context = softmax(scores) @ v
        return self.output(context.transpose(0, 2, 1, 3).reshape(x.shape))


class Layer:
    def __init__(self, weights, name, config):
        self.attention = SelfAttention(weights, f"{name}.attention", config["num_attention_heads"])
        self.attention_norm = LayerNorm(weights, f"{name}.attention.output.LayerNorm", config["layer_norm_eps"])
        self.up = Linear(weights, f"{name}.intermediate.dense")
        self.down = Linear(weights, f"{name}.output.dense")
        self.output_norm = LayerNorm(weights, f"{name}.output.LayerNorm", config["layer_norm_eps"])

    def __call__(self, x, padding):
        x = self.attention_norm(x + self.attention(x, padding))
        return self.output_norm(x + self.down(gelu(self.up(x))))


class Bert:
    def __init__(self, weights, config):
        self.weights = weights
        self.norm = LayerNorm(weights, "embeddings.LayerNorm", config["layer_norm_eps"])
        self.layers = [Layer(weights, f"encoder.layer.{i}", config) for i in range(config["num_hidden_layers"])]

    def __call__(self, ids, mask):
        words = self.weights["embeddings.word_embeddings.weight"][ids]
        positions = self.weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        segment = self.weights["embeddings.token_type_embeddings.weight"][0]
        x = self.norm(words + segment + positions)
        padding = (1.0 - mask[:, None, None, :]) * -1e9
        for layer in self.layers:
            x = layer(x, padding)
        return x


with open(hf_hub_download(REPOSITORY, "config.json")) as file:
    model = Bert(load_file(hf_hub_download(REPOSITORY, "model.safetensors")), json.load(file))


@msc.export("i64[batch, length<=512], i64[batch, length]")
def embed(ids, attention_mask):
    mask = attention_mask.astype(np.float32)
    tokens = model(ids, mask)
    counts = np.maximum(mask.sum(axis=1, keepdims=True), 1e-9)
    pooled = (tokens * mask[:, :, None]).sum(axis=1) / counts
    return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
