"""Gradients, batches and steps of training, over products, convolutions, attention, gathers and scans."""

import numpy as np

import msc
from msc import nn

WORDS, WIDTH = 20, 16
rng = np.random.default_rng(0)
WEIGHTS = rng.standard_normal((24, 20), np.float32) / 5

features = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2, 2), nn.Flatten()
convnet = nn.SequentialCell(*features, nn.Dense(16 * 4 * 4, 10))
momentum = nn.SGD(convnet.trainable_params(), 1e-2, 0.9)
convnet_step = nn.TrainOneStepCell(nn.WithLossCell(convnet, nn.CrossEntropyLoss()), momentum).set_train()


class LanguageModel(nn.Cell):
    def __init__(self):
        super().__init__()
        self.words, self.norm, self.head = nn.Embedding(WORDS, WIDTH), nn.LayerNorm(WIDTH), nn.Dense(WIDTH, WORDS)
        self.attention = nn.MultiheadAttention(WIDTH, 2, batch_first=True)

    def construct(self, ids):
        x = self.norm(self.words(ids))
        return self.head(x + self.attention(x, x, x, need_weights=False)[0]).reshape(-1, WORDS)


language_model, criterion = LanguageModel().set_train(), nn.CrossEntropyLoss()
adam = nn.AdamW(language_model.trainable_params(), 1e-2, eps=1e-3)


@msc.export("f32[6, 3, 8, 8], i64[6]")
def train_convnet(images, labels):
    return convnet_step(images, labels)


@msc.export("i64[3, 18], i64[54]")
def train_language_model(ids, following):
    loss, gradients = msc.value_and_grad(lambda: criterion(language_model(ids), following), None, adam.parameters)()
    adam(nn.clip_by_global_norm(gradients, 1.0))
    return loss


@msc.export("f32[n, 24]")
def per_example_gradients(examples):
    gradient = msc.grad(lambda w, x: (np.cumsum(np.tanh(x @ w)) ** 2).sum())
    return msc.vmap(gradient, (None, 0))(WEIGHTS, examples)
