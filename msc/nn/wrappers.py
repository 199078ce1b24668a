"""Cells that join a network to its loss and its optimiser."""

from collections.abc import Callable
from typing import Any

import msc
from msc.nn.cell import Cell
from msc.nn.optimizers import Optimizer


class WithLossCell(Cell):
    def __init__(self, backbone: Callable[..., Any], loss_fn: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self.backbone, self.loss_fn = backbone, loss_fn

    def construct(self, data: Any, label: Any) -> Any:
        return self.loss_fn(self.backbone(data), label)


class TrainOneStepCell(Cell):
    """`network` gives a loss. A call returns that, after one step of `optimizer` along its gradient."""

    def __init__(self, network: Callable[..., Any], optimizer: Optimizer) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.optimizer = network, optimizer

    def construct(self, *inputs: Any) -> Any:
        loss, gradients = msc.value_and_grad(self.network, None, self.optimizer.parameters)(*inputs)
        self.optimizer(gradients)
        return loss
