"""The training steps for PyTorch, with its fused layers and fused optimisers, and channels last for the images.

Each takes the initial parameters by name, and `compile`, which wraps the loss and so its gradient too.
"""

import torch
from torch.nn import functional


def _step(loss_of, optimizer, clip_norm=None):
    def step(*batch):
        loss = loss_of(*batch)
        loss.backward()
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], clip_norm)
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def _trained(parameters):
    return [each for each in parameters.values() if each.requires_grad]


def mlp(p, compile):
    def loss(x, labels):
        x = functional.linear(x, p["0.weight"], p["0.bias"]).relu_()
        x = functional.linear(x, p["2.weight"], p["2.bias"]).relu_()
        return functional.cross_entropy(functional.linear(x, p["4.weight"], p["4.bias"]), labels)

    return _step(compile(loss), torch.optim.Adam(_trained(p), 1e-3, fused=True))


def convnet(p, compile):
    for at in (0, 4, 8):
        p[f"{at}.weight"].data = p[f"{at}.weight"].data.contiguous(memory_format=torch.channels_last)

    def loss(x, labels):
        x = x.contiguous(memory_format=torch.channels_last)
        for at in (0, 4, 8):
            norm = [p[f"{at + 1}.{name}"] for name in ("moving_mean", "moving_variance", "gamma", "beta")]
            x = functional.batch_norm(functional.conv2d(x, p[f"{at}.weight"], padding=1), *norm, training=True)
            x = functional.max_pool2d(x.relu_(), 2)
        return functional.cross_entropy(functional.linear(x.flatten(1), p["13.weight"], p["13.bias"]), labels)

    return _step(compile(loss), torch.optim.SGD(_trained(p), 1e-3, 0.9, fused=True))


def transformer(p, compile):
    def norm(x, name):
        return functional.layer_norm(x, x.shape[-1:], p[f"{name}.gamma"], p[f"{name}.beta"])

    def dense(x, prefix):
        return functional.linear(x, p[f"{prefix}weight"], p[f"{prefix}bias"])

    def loss(ids, following):
        x = functional.embedding(ids, p["words.embedding_table"]) + p["places.embedding_table"][: ids.shape[1]]
        for block in ("blocks.0", "blocks.1"):
            heads = dense(norm(x, f"{block}.norm1"), f"{block}.attention.in_proj_").unflatten(-1, (3, 4, -1))
            mixed = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4), is_causal=True)
            x = x + dense(mixed.transpose(1, 2).flatten(2), f"{block}.attention.out_proj.")
            hidden = functional.gelu(dense(norm(x, f"{block}.norm2"), f"{block}.up."), approximate="tanh")
            x = x + dense(hidden, f"{block}.down.")
        return functional.cross_entropy(dense(norm(x, "norm"), "head.").flatten(0, 1), following.flatten())

    return _step(compile(loss), torch.optim.AdamW(_trained(p), 1e-3, weight_decay=1e-2, fused=True), clip_norm=1.0)
