"""ImageNet classification with timm/resnet18.a1_in1k, in plain NumPy.

The weights (47 MB) come from the Hugging Face hub the first time. `classify` takes images as timm's transform gives
them (channels first, with ImageNet's mean and deviation taken out), and returns 1,000 logits for each.
"""

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file

import msc

REPOSITORY = "timm/resnet18.a1_in1k"


def relu(x):
    return np.maximum(x, 0.0)


def windows(x, size, stride, fill=0.0):
    """The square window round every `stride`-th pixel: (batch, channels, rows, columns, size, size)."""
    edge = size // 2
    padded = np.pad(x, ((0, 0), (0, 0), (edge, edge), (edge, edge)), constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]


def max_pool(x):
    return windows(x, 3, stride=2, fill=-np.inf).max(axis=(4, 5))


class Convolution:
    def __init__(self, weights, name, stride):
        self.weight = weights[f"{name}.weight"]
        self.stride = stride

    def __call__(self, x):
        patches = windows(x, self.weight.shape[-1], self.stride)
        return np.einsum("nchwij,ocij->nohw", patches, self.weight, optimize=True)


class BatchNorm:
    def __init__(self, weights, name):
        self.weight = weights[f"{name}.weight"][:, None, None]
        self.bias = weights[f"{name}.bias"][:, None, None]
        self.mean = weights[f"{name}.running_mean"][:, None, None]
        self.variance = weights[f"{name}.running_var"][:, None, None]

    def __call__(self, x):
        return (x - self.mean) / np.sqrt(self.variance + 1e-5) * self.weight + self.bias


class Block:
    def __init__(self, weights, name, stride):
        self.conv1 = Convolution(weights, f"{name}.conv1", stride)
        self.norm1 = BatchNorm(weights, f"{name}.bn1")
        self.conv2 = Convolution(weights, f"{name}.conv2", 1)
        self.norm2 = BatchNorm(weights, f"{name}.bn2")
        self.downsample = []
        if stride != 1:
            self.downsample = [
                Convolution(weights, f"{name}.downsample.0", stride),
                BatchNorm(weights, f"{name}.downsample.1"),
            ]

    def __call__(self, x):
        y = self.norm2(self.conv2(relu(self.norm1(self.conv1(x)))))
        for layer in self.downsample:
            x = layer(x)
        return relu(x + y)


class ResNet18:
    def __init__(self, weights):
        self.stem = Convolution(weights, "conv1", 2)
        self.norm = BatchNorm(weights, "bn1")
        self.blocks = []
        for stage, stride in enumerate((1, 2, 2, 2), start=1):
            self.blocks += [Block(weights, f"layer{stage}.0", stride), Block(weights, f"layer{stage}.1", 1)]
        self.weight = weights["fc.weight"]
        self.bias = weights["fc.bias"]

    def __call__(self, images):
        x = max_pool(relu(self.norm(self.stem(images))))
        for block in self.blocks:
            x = block(x)
        return x.mean(axis=(2, 3)) @ self.weight.T + self.bias


model = ResNet18(load_file(hf_hub_download(REPOSITORY, "model.safetensors")))


@msc.export("f32[batch, 3, 224, 224]")
def classify(images):
    return model(images)
