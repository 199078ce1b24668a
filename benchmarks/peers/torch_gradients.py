"""The gradient programs for PyTorch, with its fused layers. `compile` wraps what `torch.compile` can take whole.

The scalar recurrence and the ODE are left out: PyTorch would dispatch an operator for each number.
"""

import torch
from torch.nn import functional


def _gradient(function, differentiated=1):
    def gradient(*arguments):
        wanted = arguments[0] if isinstance(arguments[0], tuple) else arguments[:differentiated]
        return torch.autograd.grad(
            function(*[each.requires_grad_() for each in wanted], *arguments[differentiated:]), wanted
        )

    return gradient


def mlp(compile):
    def loss(w1, b1, w2, b2, w3, b3, x, labels):
        hidden = torch.addmm(b2, torch.addmm(b1, x, w1).relu(), w2).relu()
        return functional.cross_entropy(torch.addmm(b3, hidden, w3), labels)

    return _gradient(compile(loss))


def transformer(compile):
    def loss(qkv, out, up, bias, down, gain1, gain2, x):
        batch, length, width = x.shape
        heads = (functional.layer_norm(x, (width,), gain1) @ qkv).reshape(batch, length, 3, 4, width // 4)
        mixed = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + mixed.transpose(1, 2).reshape(batch, length, width) @ out
        x = x + functional.gelu(functional.layer_norm(x, (width,), gain2) @ up + bias, approximate="tanh") @ down
        return (x * x).mean()

    return _gradient(compile(loss))


def diffusion(compile):
    @compile
    def step(u, inner):
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        return u + functional.pad(inner * laplacian, (1, 1, 1, 1))

    def misfit(u, conductivity, target, steps):
        inner = conductivity[1:-1, 1:-1]
        for _ in range(steps):
            u = step(u, inner)
        return ((u - target) ** 2).sum()

    return _gradient(misfit, differentiated=2)


def log_determinant(compile):
    """Every step has other sizes, so none is compiled."""

    def function(a):
        pivots = []
        for _ in range(len(a)):
            pivots.append(a[0, 0].sqrt())
            column = a[1:, 0] / pivots[-1]
            a = torch.addr(a[1:, 1:], column, column, alpha=-1)
        return 2 * torch.stack(pivots).log().sum()

    return _gradient(function)


def per_example(compile):
    def clipped_gradient(weights, x, y):
        parts = torch.func.grad(lambda w: ((torch.tanh(x @ w[0] + w[1]) @ w[2] - y) ** 2).sum())(weights)
        scale = 1 / sum((part * part).sum() for part in parts).sqrt().clamp(min=1)
        return tuple(part * scale for part in parts)

    def mean(weights, xs, ys):
        return tuple(each.mean(0) for each in torch.func.vmap(clipped_gradient, (None, 0, 0))(weights, xs, ys))

    return compile(mean)
