"""Remakes reference.json with PyTorch: `python -m tests.nn.make_reference`."""

import json
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as f

from tests.nn import layers, training

torch.set_default_dtype(torch.float64)
LABELS, WEIGHTS, TARGETS, IDS, PADDING, CAUSAL = map(
    torch.tensor, (layers.LABELS, layers.CLASS_WEIGHTS, layers.TARGETS, layers.IDS, layers.PADDING, layers.CAUSAL)
)
NAMES = {"gamma": "weight", "beta": "bias", "embedding_table": "weight"}
NAMES |= {"moving_mean": "running_mean", "moving_variance": "running_var"}


def joined(*tensors):
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def lstm(module, x):
    output, state = module(x, (x[None, :, 0], x[None, :, 1]))
    return joined(output, *state)


def packed_lstm(module, x):
    output, state = module(nn.utils.rnn.pack_padded_sequence(x, layers.LENGTHS))
    return joined(nn.utils.rnn.pad_packed_sequence(output)[0], *state)


def alone(function):
    return nn.Identity(), lambda _, x: function(x)


def plain(module):
    return module, lambda _, x: module(x)


LAYERS = {
    "dense": (nn.Linear(3, 2), lambda m, x: m(x).tanh()),
    "embedding": (nn.Embedding(5, 2), lambda m, x: m(IDS) * (IDS != 1)[..., None] * x),
    "conv1d": (nn.Conv1d(2, 3, 3, 2), lambda m, x: m(f.pad(x, (0, 1)))),
    "conv2d": plain(nn.Conv2d(2, 2, (3, 2), padding="same", bias=False)),
    "conv2d_grouped": (nn.Conv2d(4, 2, 2, (2, 1), 0, (1, 2), 2), lambda m, x: m(f.pad(x, (2, 1, 1, 0)))),
    "max_pool1d": plain(nn.MaxPool1d(2, 2)),
    "max_pool2d": plain(nn.MaxPool2d(3, 2, 1)),
    "avg_pool1d": plain(nn.AvgPool1d(3, 1, 1, count_include_pad=False)),
    "avg_pool2d": plain(nn.AvgPool2d(2, 2, 1)),
    "batch_norm1d": (nn.BatchNorm1d(2).eval(), lambda m, x: joined(m(x), m.running_mean, m.running_var)),
    "batch_norm2d": plain(nn.BatchNorm2d(2)),
    "layer_norm": plain(nn.LayerNorm((2, 3), 1e-7)),
    "rms_norm": plain(nn.RMSNorm(3, 1e-6)),
    "attention": (nn.MultiheadAttention(4, 2), lambda m, x: joined(*m(x[:2], x, x * 2))),
    "attention_masked": (
        nn.MultiheadAttention(4, 2, batch_first=True),
        lambda m, x: m(x, x, x, PADDING, False, CAUSAL)[0],
    ),
    "lstm": (nn.LSTM(2, 2, batch_first=True), lstm),
    "lstm_deep": (nn.LSTM(2, 1, 2, bidirectional=True), packed_lstm),
    "gru": (nn.GRU(2, 2), lambda m, x: joined(*m(x))),
    "relu": alone(lambda x: f.relu(x - x[0])),
    "relu6": alone(lambda x: f.relu6(x * 9)),
    "leaky_relu": plain(nn.LeakyReLU(0.1)),
    "elu": plain(nn.ELU(0.7)),
    "gelu": plain(nn.GELU()),
    "gelu_tanh": plain(nn.GELU("tanh")),
    "sigmoid": alone(lambda x: joined(f.sigmoid(x - x[0]), f.sigmoid(x * 1e4))),
    "silu": plain(nn.SiLU()),
    "softplus": alone(lambda x: joined(f.softplus(x - x[0]), f.softplus(x * 1e4))),
    "softmax": plain(nn.Softmax(0)),
    "log_softmax": plain(nn.LogSoftmax(-1)),
    "mse": alone(lambda x: f.mse_loss(x, TARGETS)),
    "l1": alone(lambda x: f.l1_loss(x, TARGETS, reduction="sum")),
    "huber": alone(lambda x: f.huber_loss(x, TARGETS, delta=0.7)),
    "smooth_l1": alone(lambda x: f.smooth_l1_loss(x, TARGETS, reduction="none", beta=0.5)),
    "bce": alone(lambda x: f.binary_cross_entropy(1 / (1 + x * x), TARGETS, WEIGHTS)),
    "bce_logits": alone(lambda x: f.binary_cross_entropy_with_logits(x, TARGETS, pos_weight=WEIGHTS)),
    "nll": alone(lambda x: f.nll_loss(x, LABELS, reduction="none")),
    "cross_entropy": alone(lambda x: f.cross_entropy(x, LABELS)),
    "cross_entropy_smoothed": alone(lambda x: f.cross_entropy(x, LABELS, WEIGHTS, label_smoothing=0.2)),
    "cross_entropy_soft": alone(lambda x: f.cross_entropy(x, TARGETS, WEIGHTS, label_smoothing=0.2)),
    "cross_entropy_spatial": alone(lambda x: f.cross_entropy(x, IDS)),
}
OPTIMIZERS = {  # each with the factor of its learning rate at a step
    "sgd": (lambda ps: torch.optim.SGD(ps, 0.1), lambda step: 0.5 if step else 1),
    "sgd_momentum": (lambda ps: torch.optim.SGD(ps, 0.1, 0.9, 0.2, 0.1), lambda step: 1),
    "nesterov": (lambda ps: torch.optim.SGD(ps, 0.1, 0.8, nesterov=True), lambda step: 1 / (1 + step)),
    "adam": (lambda ps: torch.optim.Adam(ps, 0.1, weight_decay=0.1), lambda step: 1),
    "adamw": (
        lambda ps: torch.optim.AdamW(
            [{"params": ps[:1]}, {"params": ps[1:], "lr": 0.02, "weight_decay": 0}], 0.1, (0.8, 0.999)
        ),
        lambda step: 1,
    ),
}


def of_layer(name):
    (module, call), use = LAYERS[name], layers.USES[name]
    state, weights = module.state_dict(keep_vars=True), []
    for path, parameter in use.cell.parameters_and_names():
        twin = state[NAMES.get(path, path)]
        twin.data.copy_(torch.tensor(parameter.value()))
        weights += [twin] if parameter.requires_grad else []
    x = torch.tensor(layers.noise(name, use.shape), requires_grad=True)
    values = call(module, x).reshape(-1)
    total = (values * torch.arange(len(values)).double().cos()).sum()
    yield name, values
    yield f"{name}_gradients", joined(*torch.autograd.grad(total, [x, *weights]))
    if name == "batch_norm2d":
        yield "moving_statistics", joined(module.running_mean, module.running_var)


def of_optimizer(name):
    make, factor = OPTIMIZERS[name]
    parameters = [torch.tensor(start, requires_grad=True) for start in training.START]
    optimizer = make(parameters)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    for step in range(training.STEPS):
        for parameter, gradient in zip(parameters, training.gradients_at(step)):
            parameter.grad = torch.tensor(gradient)
        nn.utils.clip_grad_norm_(parameters, training.CLIP_NORM)
        optimizer.step()
        schedule.step()
    return name, joined(*parameters)


if __name__ == "__main__":
    results = [*(pair for name in LAYERS for pair in of_layer(name)), *map(of_optimizer, OPTIMIZERS)]
    lines = [f'"{name}": {json.dumps([float(f"{x:.10g}") for x in t.tolist()])}' for name, t in results]
    Path(__file__).with_name("reference.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
