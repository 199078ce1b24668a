"""Networks, with MindSpore's conventions. All of it is plain NumPy, which is compiled like the model's own code."""

from msc.nn.activations import (
    ELU,
    GELU,
    Identity,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Softplus,
    Tanh,
)
from msc.nn.attention import MultiheadAttention
from msc.nn.basic import Dense, Dropout, Embedding, Flatten
from msc.nn.cell import Cell, CellList, SequentialCell
from msc.nn.gradients import DynamicLossScaler, all_finite, clip_by_global_norm, clip_by_value, global_norm
from msc.nn.graph import GraphCell
from msc.nn.initializers import set_seed
from msc.nn.losses import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    HuberLoss,
    L1Loss,
    LossBase,
    MSELoss,
    NLLLoss,
    SmoothL1Loss,
    SoftmaxCrossEntropyWithLogits,
)
from msc.nn.normalization import BatchNorm1d, BatchNorm2d, LayerNorm, RMSNorm
from msc.nn.optimizers import SGD, Adam, AdamW, Momentum, Optimizer
from msc.nn.recurrent import GRU, LSTM
from msc.nn.windows import AvgPool1d, AvgPool2d, Conv1d, Conv2d, MaxPool1d, MaxPool2d
from msc.nn.wrappers import TrainOneStepCell, WithLossCell

__all__ = [
    "ELU",
    "GELU",
    "GRU",
    "LSTM",
    "SGD",
    "Adam",
    "AdamW",
    "AvgPool1d",
    "AvgPool2d",
    "BCELoss",
    "BCEWithLogitsLoss",
    "BatchNorm1d",
    "BatchNorm2d",
    "Cell",
    "CellList",
    "Conv1d",
    "Conv2d",
    "CrossEntropyLoss",
    "Dense",
    "Dropout",
    "DynamicLossScaler",
    "Embedding",
    "Flatten",
    "GraphCell",
    "HuberLoss",
    "Identity",
    "L1Loss",
    "LayerNorm",
    "LeakyReLU",
    "LogSoftmax",
    "LossBase",
    "MSELoss",
    "MaxPool1d",
    "MaxPool2d",
    "Momentum",
    "MultiheadAttention",
    "NLLLoss",
    "Optimizer",
    "RMSNorm",
    "ReLU",
    "ReLU6",
    "SequentialCell",
    "SiLU",
    "Sigmoid",
    "SmoothL1Loss",
    "Softmax",
    "SoftmaxCrossEntropyWithLogits",
    "Softplus",
    "Tanh",
    "TrainOneStepCell",
    "WithLossCell",
    "all_finite",
    "clip_by_global_norm",
    "clip_by_value",
    "global_norm",
    "set_seed",
]
