"""Real input for the networks among the samples, which their tests and benchmarks share.

photograph.npy: "china.jpg" of scikit-learn's sample images, by danielbuechele (CC BY 2.0), cropped and scaled down.
speech.wav: a sentence of Jane Austen's "Sense and Sensibility" read for LibriVox, from PocketSphinx's test data
    (copyright 1995-2014 Carnegie Mellon University and 2014-2015 Alpha Cephei Inc., under the 2-clause BSD licence).
text.txt: the opening of Lewis Carroll's "Alice's Adventures in Wonderland" (public domain).
"""

import wave
from collections.abc import Sequence
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


def photograph(mean: Sequence[float], deviation: Sequence[float]) -> np.ndarray:
    """A batch of one image of 224 by 224 pixels, with channels first, and each channel normalised."""
    pixels = (np.load(FOLDER / "photograph.npy") / 255 - mean) / deviation
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def resnet_image() -> np.ndarray:
    return photograph((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def vit_image() -> np.ndarray:
    return photograph((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))


def speech() -> np.ndarray:
    """Six seconds at 16 kHz, between -1 and 1."""
    with wave.open(str(FOLDER / "speech.wav")) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)


def text() -> str:
    return (FOLDER / "text.txt").read_text(encoding="utf-8").strip()
