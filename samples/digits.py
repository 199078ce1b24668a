"""A convolutional net for scikit-learn's 8x8 digits, which is trained wholly inside the artifact.

msc build samples/digits.py
python samples/digits.py > digits.txt
cc samples/digits.c -Idist/digits -Ldist/digits -ldigits -Wl,-rpath,"$PWD/dist/digits" -o train
./train trained.safetensors < digits.txt
"""

import sys

import numpy as np

import msc
from msc import nn

BATCH = 32


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.features = nn.SequentialCell(
            nn.Conv2d(1, 16, 3),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, has_bias=True),
            nn.ReLU(),
            nn.MaxPool2d(2, 2),
        )
        self.head = nn.SequentialCell(nn.Flatten(), nn.Dropout(p=0.25), nn.Dense(32 * 4 * 4, 10))

    def construct(self, images):
        return self.head(self.features(images[:, None] / 16))


net = Net()
criterion = nn.CrossEntropyLoss(label_smoothing=0.1)
optimizer = nn.AdamW(net.trainable_params(), learning_rate=3e-3)
loss_and_gradients = msc.value_and_grad(lambda x, y: criterion(net(x), y), None, optimizer.parameters)


@msc.export("f32[n, 8, 8], i64[n]")
def train_epoch(images, labels):
    """Returns the mean loss. The order depends only on the step count, so that a resumed run repeats it."""
    net.set_train()
    order = np.random.default_rng(int(optimizer.global_step)).permutation(len(images))
    total = 0.0
    for start in range(0, len(images), BATCH):
        batch = order[start : start + BATCH]
        loss, gradients = loss_and_gradients(images[batch], labels[batch])
        optimizer(gradients)
        total += float(loss) * len(batch)
    return total / len(images)


@msc.export("f32[n, 8, 8]")
def predict(images):
    net.set_train(False)
    return net(images).argmax(axis=1)


if __name__ == "__main__":
    from sklearn.datasets import load_digits

    pixels, targets = load_digits(return_X_y=True)
    np.savetxt(sys.stdout, np.random.default_rng(0).permutation(np.column_stack((targets, pixels))), "%d")
