"""The networks as PyTorch modules, which PyTorch runs and from which the other peers' graphs are exported.

They are written for speed: batch norms are folded, queries, keys and values come from one product, attention is one
operation, and a decoder gives logits only for its last position.
"""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from benchmarks.networks.catalog import CACHE_AXIS


class ContribAttention(torch.autograd.Function):
    """Exports as ONNX Runtime's MultiHeadAttention, which its optimiser makes only from patterns that it knows."""

    @staticmethod
    def forward(context, heads, q, k, v, *past):
        return (q.clone(), *(each.clone() for each in past)) if past else q.clone()  # Tracing needs only the ranks.

    @staticmethod
    def symbolic(graph, heads, q, k, v, *past):
        absent = graph.op("prim::Constant")
        absent.setType(torch.OptionalType.ofTensor())
        operands = (q, k, v, absent, absent, absent, *past) if past else (q, k, v)
        attributes = {"num_heads_i": heads, "unidirectional_i": int(bool(past))}
        results = graph.op("com.microsoft::MultiHeadAttention", *operands, outputs=1 + len(past), **attributes)
        for result, like in zip(results if past else [results], (q, *past)):
            result.setType(like.type().with_sizes([None] * like.type().dim()))
        return results


class Pretrained(torch.nn.Module):
    """Layers that find their weights by name. Every head is 64 wide."""

    eps = 1e-5
    contrib = False

    def __init__(self, repository: str, prefix: str = "") -> None:
        super().__init__()
        stored = load_file(hf_hub_download(repository, "model.safetensors"))
        weights = {name.removeprefix(prefix): tensor for name, tensor in stored.items()}
        self.rearrange(weights)
        for name, tensor in weights.items():
            if tensor.is_floating_point():
                self.register_parameter(name.replace(".", "_"), torch.nn.Parameter(tensor, requires_grad=False))
        self.eval()

    def rearrange(self, weights: dict[str, Tensor]) -> None:
        raise NotImplementedError

    def stored(self, name: str) -> Tensor:
        return getattr(self, name.replace(".", "_"))

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.stored(f"{name}.weight"), self.stored(f"{name}.bias")

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self.pair(name))

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, [self.width], *self.pair(name), self.eps)

    def split_heads(self, x: Tensor) -> Tensor:
        return x.reshape(1, -1, self.width // 64, 64).transpose(1, 2) if x.dim() == 3 else x

    def attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
        if self.contrib:
            return ContribAttention.apply(self.width // 64, q, k, v)
        context = functional.scaled_dot_product_attention(*map(self.split_heads, (q, k, v)), mask)
        return context.transpose(1, 2).reshape(1, -1, self.width)

    def attend_causally(self, qkv: Tensor, past: Sequence[Tensor], mask: Tensor) -> Sequence[Tensor]:
        """The context, and the cache's new keys and values."""
        q, *new = qkv.split(self.width, -1)
        if self.contrib:
            return ContribAttention.apply(self.width // 64, q, *new, *past)
        present = [torch.cat([old, self.split_heads(each)], CACHE_AXIS) for old, each in zip(past, new)]
        return self.attend(q, *present, mask), *present


def visible(positions: Tensor, past: Tensor) -> Tensor:
    later = torch.arange(past.shape[CACHE_AXIS] + positions.shape[0]) > positions[:, None]
    return torch.where(later, -1e30, 0.0)


def merge(weights: dict[str, Tensor], merged: str, names: Sequence[str]) -> None:
    matrices = [weights.pop(f"{name}.weight") for name in names]
    weights[f"{merged}.weight"] = torch.cat(matrices)
    weights[f"{merged}.bias"] = torch.cat([weights.pop(f"{n}.bias", torch.zeros(len(matrices[0]))) for n in names])


class MiniLM(torch.nn.Module):
    def __init__(self) -> None:
        import transformers

        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        repository = "sentence-transformers/all-MiniLM-L6-v2"
        self.model = transformers.AutoModel.from_pretrained(repository, add_pooling_layer=False).float().eval()

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Sequence[Tensor]:
        return (self.model(input_ids=ids, attention_mask=mask, token_type_ids=segments).last_hidden_state,)


class ResNet18(Pretrained):
    def rearrange(self, weights: dict[str, Tensor]) -> None:
        for name in [name.removesuffix(".weight") for name, tensor in weights.items() if tensor.dim() == 4]:
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            mean, variance, *affine = (
                weights.pop(f"{norm}.{part}") for part in ("running_mean", "running_var", "weight", "bias")
            )
            weight, weights[f"{name}.bias"] = torch.nn.utils.fuse_conv_bn_weights(
                weights[f"{name}.weight"], None, mean, variance, self.eps, *affine
            )
            weights[f"{name}.weight"] = weight.contiguous(memory_format=torch.channels_last)

    def convolve(self, name: str, x: Tensor, stride: int, padding: int) -> Tensor:
        return functional.conv2d(x, *self.pair(name), stride, padding)

    def forward(self, images: Tensor) -> Sequence[Tensor]:
        x = functional.max_pool2d(self.convolve("conv1", images, 2, 3).relu_(), 3, 2, 1)
        for stage in range(1, 5):
            for block, stride in enumerate((min(stage, 2), 1)):
                name = f"layer{stage}.{block}"
                y = self.convolve(f"{name}.conv2", self.convolve(f"{name}.conv1", x, stride, 1).relu_(), 1, 1)
                x = y.add_(x if stride == 1 else self.convolve(f"{name}.downsample.0", x, stride, 0)).relu_()
        return (self.linear("fc", functional.adaptive_avg_pool2d(x, 1).flatten(1)),)


class ViT(Pretrained):
    width, eps = 768, 1e-12
    layers = tuple(f"encoder.layer.{i}" for i in range(12))

    def rearrange(self, weights: dict[str, Tensor]) -> None:
        for name in self.layers:
            merge(weights, f"{name}.qkv", [f"{name}.attention.attention.{part}" for part in ("query", "key", "value")])

    def forward(self, images: Tensor) -> Sequence[Tensor]:
        patches = functional.conv2d(images, *self.pair("embeddings.patch_embeddings.projection"), stride=16)
        x = torch.cat([self.stored("embeddings.cls_token"), patches.flatten(2).transpose(1, 2)], 1)
        x = x + self.stored("embeddings.position_embeddings")
        for name in self.layers:
            qkv = self.linear(f"{name}.qkv", self.norm(f"{name}.layernorm_before", x))
            x = x + self.linear(f"{name}.attention.output.dense", self.attend(*qkv.split(self.width, -1)))
            hidden = self.linear(f"{name}.intermediate.dense", self.norm(f"{name}.layernorm_after", x))
            x = x + self.linear(f"{name}.output.dense", functional.gelu(hidden))
        return (self.linear("classifier", self.norm("layernorm", x[:, 0])),)


class GPT2(Pretrained):
    width = 768

    def rearrange(self, weights: dict[str, Tensor]) -> None:
        for name in list(weights):
            if name.endswith(".attn.bias"):
                del weights[name]
            elif name.startswith("h.") and weights[name].dim() == 2:
                weights[name] = weights[name].T.contiguous()

    def forward(self, ids: Tensor, positions: Tensor, *past: Tensor) -> Sequence[Tensor]:
        x = (self.stored("wte.weight")[ids] + self.stored("wpe.weight")[positions])[None]
        mask, present = visible(positions, past[0]), []
        for i in range(6):
            qkv = self.linear(f"h.{i}.attn.c_attn", self.norm(f"h.{i}.ln_1", x))
            context, *cache = self.attend_causally(qkv, past[2 * i : 2 * i + 2], mask)
            present += cache
            x = x + self.linear(f"h.{i}.attn.c_proj", context)
            hidden = self.linear(f"h.{i}.mlp.c_fc", self.norm(f"h.{i}.ln_2", x))
            x = x + self.linear(f"h.{i}.mlp.c_proj", functional.gelu(hidden, approximate="tanh"))
        return functional.linear(self.norm("ln_f", x[:, -1:]), self.stored("wte.weight")), *present


class WhisperHalf(Pretrained):
    width, repository = 384, "openai/whisper-tiny"

    def __init__(self) -> None:
        super().__init__(self.repository, "model.")

    def merge_projections(self, weights: dict[str, Tensor], side: str) -> None:
        for name in (f"{side}.layers.{i}.self_attn" for i in range(4)):
            merge(weights, f"{name}.qkv", [f"{name}.{part}_proj" for part in "qkv"])

    def feed_forward(self, name: str, x: Tensor) -> Tensor:
        hidden = self.linear(f"{name}.fc1", self.norm(f"{name}.final_layer_norm", x))
        return x + self.linear(f"{name}.fc2", functional.gelu(hidden))


class WhisperEncoder(WhisperHalf):
    """From the padded waveform to the keys and values that each layer of the decoder attends to."""

    def rearrange(self, weights: dict[str, Tensor]) -> None:
        from transformers.audio_utils import mel_filter_bank

        self.merge_projections(weights, "encoder")
        for i in range(4):
            merge(weights, f"heard.{i}", [f"decoder.layers.{i}.encoder_attn.{part}_proj" for part in "kv"])
        # The Fourier transform is a convolution, which every peer has, and runs on all threads.
        angles = torch.outer(torch.arange(201.0).double(), torch.arange(400.0).double()) * (2 * math.pi / 400)
        weights["fourier"] = (torch.cat([angles.cos(), angles.sin()]) * torch.hann_window(400)).float()[:, None]
        weights["mel"] = torch.tensor(mel_filter_bank(201, 80, 0, 8000, 16000, "slaney", "slaney").T).float()

    def forward(self, audio: Tensor) -> Sequence[Tensor]:
        squares = functional.conv1d(audio[None, None, :-160], self.stored("fourier"), stride=160).square()
        levels = (self.stored("mel") @ (squares[:, :201] + squares[:, 201:])).clamp(min=1e-10).log10()
        x = (torch.maximum(levels, levels.max() - 8) + 4) / 4
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            x = functional.gelu(functional.conv1d(x, *self.pair(name), stride, padding=1))
        x = x.transpose(1, 2).contiguous() + self.stored("encoder.embed_positions.weight")
        for name in (f"encoder.layers.{i}" for i in range(4)):
            qkv = self.linear(f"{name}.self_attn.qkv", self.norm(f"{name}.self_attn_layer_norm", x))
            x = x + self.linear(f"{name}.self_attn.out_proj", self.attend(*qkv.split(self.width, -1)))
            x = self.feed_forward(name, x)
        x = self.norm("encoder.layer_norm", x)
        heard = (part for i in range(4) for part in self.linear(f"heard.{i}", x).split(self.width, -1))
        return tuple(self.split_heads(part).contiguous() for part in heard)


class WhisperDecoder(WhisperHalf):
    def rearrange(self, weights: dict[str, Tensor]) -> None:
        self.merge_projections(weights, "decoder")
        with open(hf_hub_download(self.repository, "generation_config.json")) as file:
            generation = json.load(file)
        weights["barred"] = torch.zeros(2, len(weights["decoder.embed_tokens.weight"]))  # at first, and later
        weights["barred"][:, generation["suppress_tokens"]] = -1e30
        weights["barred"][0, generation["begin_suppress_tokens"]] = -1e30

    def forward(self, ids: Tensor, positions: Tensor, *past_and_heard: Tensor) -> Sequence[Tensor]:
        past, heard, words = past_and_heard[:8], past_and_heard[8:], self.stored("decoder.embed_tokens.weight")
        x = (words[ids] + self.stored("decoder.embed_positions.weight")[positions])[None]
        mask, present = visible(positions, past[0]), []
        for i in range(4):
            name, own = f"decoder.layers.{i}", slice(2 * i, 2 * i + 2)
            qkv = self.linear(f"{name}.self_attn.qkv", self.norm(f"{name}.self_attn_layer_norm", x))
            context, *cache = self.attend_causally(qkv, past[own], mask)
            present += cache
            x = x + self.linear(f"{name}.self_attn.out_proj", context)
            q = self.linear(f"{name}.encoder_attn.q_proj", self.norm(f"{name}.encoder_attn_layer_norm", x))
            x = self.feed_forward(name, x + self.linear(f"{name}.encoder_attn.out_proj", self.attend(q, *heard[own])))
        logits = functional.linear(self.norm("decoder.layer_norm", x[:, -1:]), words)
        return logits + self.stored("barred")[positions[:1].clamp(max=1)], *present


@dataclass(frozen=True)
class Port:
    """A decoder takes ids, their positions, `caches` arrays of keys and values, and then any others.

    It gives logits and the new caches.
    """

    make: Callable[[], torch.nn.Module]
    caches: int = 0

    @property
    def cache_arguments(self) -> range:
        return range(2, 2 + self.caches)


PORTS = {
    "minilm": Port(MiniLM),
    "resnet18": Port(lambda: ResNet18("timm/resnet18.a1_in1k")),
    "vit": Port(lambda: ViT("google/vit-base-patch16-224", "vit.")),
    "distilgpt2": Port(lambda: GPT2("distilbert/distilgpt2", "transformer."), caches=12),
    "whisper-encoder": Port(WhisperEncoder),
    "whisper-decoder": Port(WhisperDecoder, caches=8),
}
