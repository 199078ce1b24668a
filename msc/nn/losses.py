"""Losses. Each is called with the logits and the labels, and reduces by "mean" or "sum", or with "none" not at all."""

from typing import Any

import numpy as np

from msc.checks import check_indices, check_shape, require
from msc.nn import functional
from msc.nn.cell import Cell
from msc.nn.functional import widened
from msc.parameters import Array


class LossBase(Cell):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")
        self.reduction = reduction

    def get_loss(self, losses: Array) -> Any:
        if self.reduction == "none":
            return losses
        return np.mean(losses) if self.reduction == "mean" else np.sum(losses)


class MSELoss(LossBase):
    def construct(self, logits: Array, labels: Array) -> Any:
        return self.get_loss(np.square(widened(logits) - labels))


class L1Loss(LossBase):
    def construct(self, logits: Array, labels: Array) -> Any:
        return self.get_loss(np.abs(widened(logits) - labels))


class HuberLoss(LossBase):
    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction)
        self.delta = float(delta)

    def construct(self, logits: Array, labels: Array) -> Any:
        return self.get_loss(_huber(widened(logits) - labels, self.delta))


class SmoothL1Loss(LossBase):
    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        if beta <= 0:
            raise ValueError(f"beta must be positive, not {beta}")
        self.beta = float(beta)

    def construct(self, logits: Array, labels: Array) -> Any:
        return self.get_loss(_huber(widened(logits) - labels, self.beta) / self.beta)


def _huber(error: Array, delta: float) -> Array:
    return np.where(np.abs(error) < delta, 0.5 * error * error, delta * (np.abs(error) - 0.5 * delta))


class BCELoss(LossBase):
    """Takes probabilities. A logarithm counts as at least -100, so that a loss is finite."""

    def __init__(self, weight: Array | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = weight

    def construct(self, logits: Array, labels: Array) -> Any:
        p = widened(logits)
        require(
            not np.any((p < 0) | (p > 1)), ValueError, "BCELoss takes probabilities; for logits, use BCEWithLogitsLoss"
        )
        losses = -(labels * _bounded_log(p) + (1 - labels) * _bounded_log(1 - p))
        return self.get_loss(losses if self.weight is None else losses * self.weight)


def _bounded_log(p: Array) -> Array:
    return np.where(p == 0, -100, np.maximum(np.log(np.where(p == 0, 1, p)), -100))


class BCEWithLogitsLoss(LossBase):
    def __init__(self, reduction: str = "mean", weight: Array | None = None, pos_weight: Array | None = None) -> None:
        super().__init__(reduction)
        self.weight, self.pos_weight = weight, pos_weight

    def construct(self, logits: Array, labels: Array) -> Any:
        x, positive = widened(logits), labels if self.pos_weight is None else labels * self.pos_weight
        losses = (1 - labels) * x + (1 - labels + positive) * functional.softplus(-x)
        return self.get_loss(losses if self.weight is None else losses * self.weight)


class NLLLoss(LossBase):
    """Takes log-probabilities, with the classes along axis 1, and integer labels. `weight` is for each class."""

    def __init__(self, weight: Array | None = None, ignore_index: int = -100, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight, self.ignore_index = weight, ignore_index

    def construct(self, logits: Array, labels: Array) -> Any:
        return self._of_classes(_classes_last(widened(logits)), np.asarray(labels), 0.0)

    def _weighted(self, scores: Array) -> Array:
        return scores if self.weight is None else scores * self.weight.astype(scores.dtype)

    def _of_classes(self, scores: Array, labels: Array, smoothing: float) -> Any:
        check_shape("the labels", labels.shape, scores.shape[:-1])
        counted = labels != self.ignore_index
        classes, weighted = np.where(counted, labels, 0), self._weighted(scores)
        check_indices("the labels", classes, scores.shape[-1])
        losses = -np.take_along_axis(weighted, classes[..., None], -1)[..., 0]
        if smoothing:
            losses = (1 - smoothing) * losses - smoothing * weighted.mean(-1)
        losses = np.where(counted, losses, 0)
        if self.reduction != "mean":
            return self.get_loss(losses)
        shares = counted if self.weight is None else np.where(counted, self.weight[classes], 0)
        return losses.sum() / shares.astype(losses.dtype).sum()


class CrossEntropyLoss(NLLLoss):
    """Takes logits, with the classes along axis 1, and integer labels or the probability of each class."""

    def __init__(
        self,
        weight: Array | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(weight, ignore_index, reduction)
        if not 0 <= label_smoothing <= 1:
            raise ValueError(f"label_smoothing is between 0 and 1, not {label_smoothing}")
        self.label_smoothing = float(label_smoothing)

    def construct(self, logits: Array, labels: Array) -> Any:
        scores, labels = functional.log_softmax(_classes_last(logits)), np.asarray(labels)
        if labels.dtype.kind != "f":
            return self._of_classes(scores, labels, self.label_smoothing)
        check_shape("probabilities as labels", labels.shape, logits.shape)
        wanted = (1 - self.label_smoothing) * _classes_last(labels) + self.label_smoothing / scores.shape[-1]
        return self.get_loss(-(wanted * self._weighted(scores)).sum(-1))


class SoftmaxCrossEntropyWithLogits(CrossEntropyLoss):
    """MindSpore's other spelling. Labels are integers if `sparse`, and otherwise probabilities."""

    def __init__(self, sparse: bool = False, reduction: str = "none") -> None:
        super().__init__(reduction=reduction)
        self.sparse = sparse

    def construct(self, logits: Array, labels: Array) -> Any:
        if self.sparse and labels.dtype.kind == "f":
            raise TypeError("with sparse=True, the labels must be integers")
        return super().construct(logits, labels if self.sparse else labels.astype(logits.dtype))


def _classes_last(x: Array) -> Array:
    return np.moveaxis(x, 1, -1) if x.ndim > 2 else x
