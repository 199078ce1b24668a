"""Speech recognition with openai/whisper-tiny, in plain NumPy: from the waveform to the tokens.

The weights (150 MB) come from the Hugging Face hub the first time. `transcribe` takes up to 30 seconds of English
speech, sampled at 16 kHz and between -1 and 1, and returns the ids that the model's tokenizer turns into text.
"""

import json
import math

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from scipy.special import erf

import msc

REPOSITORY = "openai/whisper-tiny"
SAMPLE_RATE = 16000
FRAME, HOP = 400, 160


def mel_filters(bands):
    """Triangles of equal area, evenly spaced on Slaney's scale: linear below 1 kHz (15 mel), logarithmic above."""
    step = math.log(6.4) / 27
    mels = np.linspace(0.0, 15 + math.log(SAMPLE_RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    frequencies = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)[:, None]
    triangles = np.minimum((frequencies - low) / (centre - low), (high - frequencies) / (high - centre))
    return (np.maximum(triangles, 0.0) * 2 / (high - low)).astype(np.float32)


class LogMelSpectrogram:
    def __init__(self, bands, frames):
        self.window = np.hanning(FRAME + 1)[:-1].astype(np.float32)
        self.filters = mel_filters(bands)
        self.samples = frames * HOP

    def __call__(self, audio):
        padded = np.zeros(self.samples, np.float32)
        padded[: len(audio)] = audio
        frames = sliding_window_view(np.pad(padded, FRAME // 2, mode="reflect"), FRAME)[::HOP][:-1]
        spectrum = np.fft.rfft(frames * self.window)
        power = spectrum.real**2 + spectrum.imag**2
        levels = np.log10(np.maximum(power @ self.filters, 1e-10))
        return (np.maximum(levels, levels.max() - 8.0) + 4.0) / 4.0


def gelu(x):
    return 0.5 * x * (1.0 + erf(x / math.sqrt(2.0)))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


class Linear:
    def __init__(self, weights, name):
        self.weight = weights[f"{name}.weight"]
        self.bias = weights.get(f"{name}.bias")

    def __call__(self, x):
        y = x @ self.weight.T
        return y if self.bias is None else y + self.bias


class Convolution:
    """Over time, with a window of three frames."""

    def __init__(self, weights, name, stride):
        self.weight = weights[f"{name}.weight"]
        self.bias = weights[f"{name}.bias"]
        self.stride = stride

    def __call__(self, x):
        windows = sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, axis=0)[:: self.stride]
        return np.tensordot(windows, self.weight, axes=([1, 2], [1, 2])) + self.bias


class LayerNorm:
    def __init__(self, weights, name):
        self.weight = weights[f"{name}.weight"]
        self.bias = weights[f"{name}.bias"]

    def __call__(self, x):
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        return centred / np.sqrt(variance + 1e-5) * self.weight + self.bias


class Attention:
    def __init__(self, weights, name, heads):
        self.query = Linear(weights, f"{name}.q_proj")
        self.key = Linear(weights, f"{name}.k_proj")
        self.value = Linear(weights, f"{name}.v_proj")
        self.output = Linear(weights, f"{name}.out_proj")
        self.heads = heads

    def split_heads(self, x):
        length, width = x.shape
        return x.reshape(length, self.heads, width // self.heads).transpose(1, 0, 2)

    def keys_and_values(self, x):
        return self.split_heads(self.key(x)), self.split_heads(self.value(x))

    def __call__(self, x, keys, values, mask=None):
        q = self.split_heads(self.query(x))
        scores = q / math.sqrt(q.shape[-1]) @ keys.transpose(0, 2, 1)
        if mask is not None:
            scores = np.where(mask, scores, -np.inf)
        context = softmax(scores) @ values
        return self.output(context.transpose(1, 0, 2).reshape(x.shape))


class FeedForward:
    def __init__(self, weights, name):
        self.norm = LayerNorm(weights, f"{name}.final_layer_norm")
        self.up = Linear(weights, f"{name}.fc1")
        self.down = Linear(weights, f"{name}.fc2")

    def __call__(self, x):
        return x + self.down(gelu(self.up(self.norm(x))))


class EncoderLayer:
    def __init__(self, weights, name, heads):
        self.norm = LayerNorm(weights, f"{name}.self_attn_layer_norm")
        self.attention = Attention(weights, f"{name}.self_attn", heads)
        self.feed_forward = FeedForward(weights, name)

    def __call__(self, x):
        normal = self.norm(x)
        return self.feed_forward(x + self.attention(normal, *self.attention.keys_and_values(normal)))


class Encoder:
    def __init__(self, weights, name, config):
        heads = config["encoder_attention_heads"]
        self.conv1 = Convolution(weights, f"{name}.conv1", stride=1)
        self.conv2 = Convolution(weights, f"{name}.conv2", stride=2)
        self.positions = weights[f"{name}.embed_positions.weight"]
        self.layers = [EncoderLayer(weights, f"{name}.layers.{i}", heads) for i in range(config["encoder_layers"])]
        self.norm = LayerNorm(weights, f"{name}.layer_norm")

    def __call__(self, spectrogram):
        x = gelu(self.conv2(gelu(self.conv1(spectrogram)))) + self.positions
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)


class DecoderLayer:
    def __init__(self, weights, name, heads):
        self.text_norm = LayerNorm(weights, f"{name}.self_attn_layer_norm")
        self.text_attention = Attention(weights, f"{name}.self_attn", heads)
        self.audio_norm = LayerNorm(weights, f"{name}.encoder_attn_layer_norm")
        self.audio_attention = Attention(weights, f"{name}.encoder_attn", heads)
        self.feed_forward = FeedForward(weights, name)

    def __call__(self, x, keys, values, start, audio):
        """Reads the positions that begin at `start`, and adds their keys and values to the cache."""
        end = start + len(x)
        normal = self.text_norm(x)
        keys[:, start:end], values[:, start:end] = self.text_attention.keys_and_values(normal)
        visible = np.arange(end) <= np.arange(start, end)[:, None]
        x = x + self.text_attention(normal, keys[:, :end], values[:, :end], visible)
        x = x + self.audio_attention(self.audio_norm(x), *audio)
        return self.feed_forward(x)


class Decoder:
    def __init__(self, weights, name, config):
        self.heads = config["decoder_attention_heads"]
        self.words = weights[f"{name}.embed_tokens.weight"]
        self.positions = weights[f"{name}.embed_positions.weight"]
        self.layers = [DecoderLayer(weights, f"{name}.layers.{i}", self.heads) for i in range(config["decoder_layers"])]
        self.norm = LayerNorm(weights, f"{name}.layer_norm")

    def new_cache(self, length):
        shape = (len(self.layers), self.heads, length, self.words.shape[1] // self.heads)
        return np.zeros(shape, np.float32), np.zeros(shape, np.float32)

    def __call__(self, ids, keys, values, start, audio):
        """The logits of the token after `ids`."""
        x = self.words[ids] + self.positions[start : start + len(ids)]
        for i, layer in enumerate(self.layers):
            x = layer(x, keys[i], values[i], start, audio[i])
        return self.norm(x[-1]) @ self.words.T


def read_json(name):
    with open(hf_hub_download(REPOSITORY, name)) as file:
        return json.load(file)


config, generation = read_json("config.json"), read_json("generation_config.json")
weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
spectrogram = LogMelSpectrogram(config["num_mel_bins"], frames=2 * config["max_source_positions"])
encoder = Encoder(weights, "model.encoder", config)
decoder = Decoder(weights, "model.decoder", config)

PROMPT = np.array(
    [
        generation["decoder_start_token_id"],
        generation["lang_to_id"]["<|en|>"],
        generation["task_to_id"]["transcribe"],
        generation["no_timestamps_token_id"],
    ]
)
END_OF_TEXT = generation["eos_token_id"]
NEVER = np.array(generation["suppress_tokens"])
NEVER_FIRST = np.array(generation["begin_suppress_tokens"])


@msc.export("f32[samples<=480000], int")
def transcribe(audio, max_new_tokens):
    """The likeliest token at each step, until the one that ends the text, which is left out."""
    states = encoder(spectrogram(audio))
    heard = [layer.audio_attention.keys_and_values(states) for layer in decoder.layers]
    limit = min(len(PROMPT) + max_new_tokens, len(decoder.positions))
    keys, values = decoder.new_cache(limit)
    tokens = []
    unread, position = PROMPT, 0
    while len(PROMPT) + len(tokens) < limit:
        logits = decoder(unread, keys, values, position, heard)
        logits[NEVER] = -np.inf
        if not tokens:
            logits[NEVER_FIRST] = -np.inf
        token = int(np.argmax(logits))
        if token == END_OF_TEXT:
            break
        tokens.append(token)
        position += len(unread)
        unread = np.array([token])
    return np.array(tokens, np.int64)
