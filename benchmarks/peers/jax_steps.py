"""The training steps for `jax.jit`, with channels last and weights stored as the products want them.

Each takes the initial parameters by name, and gives a state and `step(state, *batch) -> (state, loss)`.
"""

import jax
import jax.numpy as jnp
from jax import lax


def _cross_entropy(logits, labels):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], axis=-1).mean()


def _turned(parameters):
    """Inputs before outputs, and a filter's window before both."""
    axes = {2: (1, 0), 4: (2, 3, 1, 0)}
    return {name: each.transpose(axes[each.ndim]) if "weight" in name else each for name, each in parameters.items()}


def _adam(loss_of, parameters, weight_decay=0.0, clip_norm=None):
    def step(state, *batch):
        p, first, second, count = state
        loss, gradients = jax.value_and_grad(loss_of)(p, *batch)
        if clip_norm:
            norm = jnp.sqrt(sum((g * g).sum() for g in gradients.values()))
            gradients = jax.tree.map(lambda g: g * (clip_norm / jnp.maximum(norm, clip_norm)), gradients)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradients)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradients)
        size, spread = 1e-3 / (1 - 0.9**count), lax.rsqrt(1 - 0.999**count)

        def moved(w, m, v):
            return (1 - 1e-3 * weight_decay) * w - size * m / (jnp.sqrt(v) * spread + 1e-8)

        return (jax.tree.map(moved, p, first, second), first, second, count + 1), loss

    first, second = (jax.tree.map(jnp.zeros_like, parameters) for _ in range(2))
    return (parameters, first, second, jnp.float32(1)), step


def _dense(p, x, prefix):
    return x @ p[f"{prefix}weight"] + p[f"{prefix}bias"]


def mlp(parameters):
    def loss(p, x, labels):
        return _cross_entropy(_dense(p, jax.nn.relu(_dense(p, jax.nn.relu(_dense(p, x, "0.")), "2.")), "4."), labels)

    return _adam(loss, _turned(parameters))


def convnet(parameters):
    def loss_of(p, moving, x, labels):
        x, moving = x.transpose(0, 2, 3, 1), dict(moving)
        for at in (0, 4, 8):
            x = lax.conv_general_dilated(
                x, p[f"{at}.weight"], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            mean, variance, count = x.mean((0, 1, 2)), x.var((0, 1, 2)), x[..., 0].size
            for name, seen in (("mean", mean), ("variance", variance * (count / (count - 1)))):
                moving[f"{at + 1}.moving_{name}"] += 0.1 * (seen - moving[f"{at + 1}.moving_{name}"])
            x = jax.nn.relu((x - mean) * (p[f"{at + 1}.gamma"] * lax.rsqrt(variance + 1e-5)) + p[f"{at + 1}.beta"])
            n, height, width, channels = x.shape
            x = x.reshape(n, height // 2, 2, width // 2, 2, channels).max((2, 4))
        return _cross_entropy(_dense(p, x.transpose(0, 3, 1, 2).reshape(len(x), -1), "13."), labels), moving

    def step(state, *batch):
        p, velocity, moving = state
        (loss, moving), gradients = jax.value_and_grad(loss_of, has_aux=True)(p, moving, *batch)
        velocity = jax.tree.map(lambda v, g: 0.9 * v + g, velocity, gradients)
        return (jax.tree.map(lambda w, v: w - 1e-3 * v, p, velocity), velocity, moving), loss

    trained = _turned({name: each for name, each in parameters.items() if "moving" not in name})
    moving = {name: each for name, each in parameters.items() if "moving" in name}
    return (trained, jax.tree.map(jnp.zeros_like, trained), moving), step


def transformer(parameters):
    def loss(p, ids, following):
        def norm(x, name):
            centred = x - x.mean(-1, keepdims=True)
            spread = lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
            return centred * spread * p[f"{name}.gamma"] + p[f"{name}.beta"]

        batch, length = ids.shape
        x = (p["words.embedding_table"][ids] + p["places.embedding_table"][:length]).reshape(batch * length, -1)
        for block in ("blocks.0", "blocks.1"):
            heads = _dense(p, norm(x, f"{block}.norm1"), f"{block}.attention.in_proj_")
            q, k, v = heads.reshape(batch, length, 3, 4, -1).transpose(2, 0, 3, 1, 4)
            scores = jnp.where(jnp.tri(length, dtype=bool), (q * q.shape[-1] ** -0.5) @ k.swapaxes(-1, -2), -jnp.inf)
            mixed = (jax.nn.softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(x.shape)
            x = x + _dense(p, mixed, f"{block}.attention.out_proj.")
            x = x + _dense(p, jax.nn.gelu(_dense(p, norm(x, f"{block}.norm2"), f"{block}.up.")), f"{block}.down.")
        return _cross_entropy(_dense(p, norm(x, "norm"), "head."), following.ravel())

    return _adam(loss, _turned(parameters), weight_decay=1e-2, clip_norm=1.0)
