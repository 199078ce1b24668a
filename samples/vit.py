"""ImageNet classification with the vision transformer google/vit-base-patch16-224, in plain NumPy.

The weights (350 MB) come from the Hugging Face hub the first time. `classify` takes images as the model's image
processor gives them (channels first, between -1 and 1), and returns 1,000 logits for each.
"""

import json
import math

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy.special import erf

import msc

REPOSITORY = "google/vit-base-patch16-224"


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


class Embedding:
    """A class token, then one token for each square patch of the image."""

    def __init__(self, weights, name):
        self.weight = weights[f"{name}.patch_embeddings.projection.weight"]
        self.bias = weights[f"{name}.patch_embeddings.projection.bias"]
        self.class_token = weights[f"{name}.cls_token"]
        self.positions = weights[f"{name}.position_embeddings"]

    def __call__(self, images):
        batch, channels, height, width = images.shape
        rows, columns = height // self.weight.shape[2], width // self.weight.shape[3]
        patches = images.reshape(batch, channels, rows, height // rows, columns, width // columns)
        tokens = np.tensordot(patches, self.weight, axes=([1, 3, 5], [1, 2, 3])) + self.bias
        tokens = tokens.reshape(batch, rows * columns, len(self.weight))
        return np.concatenate([np.repeat(self.class_token, batch, axis=0), tokens], axis=1) + self.positions


class SelfAttention:
    def __init__(self, weights, name, heads):
        self.query = Linear(weights, f"{name}.attention.query")
        self.key = Linear(weights, f"{name}.attention.key")
        self.value = Linear(weights, f"{name}.attention.value")
        self.output = Linear(weights, f"{name}.output.dense")
        self.heads = heads

    def split_heads(self, x):
        batch, length, width = x.shape
        return x.reshape(batch, length, self.heads, width // self.heads).transpose(0, 2, 1, 3)

    def __call__(self, x):
        q = self.split_heads(self.query(x))
        k = self.split_heads(self.key(x))
        v = self.split_heads(self.value(x))
        context = softmax(q @ k.transpose(0, 1, 3, 2) / math.sqrt(q.shape[-1])) @ v
        return self.output(context.transpose(0, 2, 1, 3).reshape(x.shape))


class Layer:
    def __init__(self, weights, name, config):
        self.attention_norm = LayerNorm(weights, f"{name}.layernorm_before", config["layer_norm_eps"])
        self.attention = SelfAttention(weights, f"{name}.attention", config["num_attention_heads"])
        self.mlp_norm = LayerNorm(weights, f"{name}.layernorm_after", config["layer_norm_eps"])
        self.up = Linear(weights, f"{name}.intermediate.dense")
        self.down = Linear(weights, f"{name}.output.dense")

    def __call__(self, x):
        x = x + self.attention(self.attention_norm(x))
        return x + self.down(gelu(self.up(self.mlp_norm(x))))


class VisionTransformer:
    def __init__(self, weights, config):
        self.embedding = Embedding(weights, "vit.embeddings")
        self.layers = [Layer(weights, f"vit.encoder.layer.{i}", config) for i in range(config["num_hidden_layers"])]
        self.norm = LayerNorm(weights, "vit.layernorm", config["layer_norm_eps"])
        self.head = Linear(weights, "classifier")

    def __call__(self, images):
        x = self.embedding(images)
        for layer in self.layers:
            x = layer(x)
        return self.head(self.norm(x[:, 0]))


with open(hf_hub_download(REPOSITORY, "config.json")) as file:
    model = VisionTransformer(load_file(hf_hub_download(REPOSITORY, "model.safetensors")), json.load(file))


@msc.export("f32[batch, 3, 224, 224]")
def classify(images):
    return model(images)
