import numpy as np


def gini(y):
    p = np.bincount(y) / len(y)
    return 1 - np.sum(p**2)


class Leaf:
    def __init__(self, label):
        self.label = label

    def predict(self, row):
        return self.label


class Split:
    def __init__(self, feature, threshold, left, right):
        self.feature, self.threshold = feature, threshold
        self.left, self.right = left, right

    def predict(self, row):
        child = self.left if row[self.feature] <= self.threshold else self.right
        return child.predict(row)


def grow(X, y, depth):
    best, best_score = None, gini(y)
    if depth > 0:
        for j in range(X.shape[1]):
            for t in np.unique(X[:, j])[:-1]:
                mask = X[:, j] <= t
                score = (mask.sum() * gini(y[mask]) + (~mask).sum() * gini(y[~mask])) / len(y)
                if score < best_score - 1e-9:
                    best, best_score = (j, t), score
    if best is None:
        return Leaf(np.bincount(y).argmax())
    j, t = best
    mask = X[:, j] <= t
    return Split(j, t, grow(X[mask], y[mask], depth - 1), grow(X[~mask], y[~mask], depth - 1))


def fit_predict(X, y):
    tree = grow(X, y, 3)
    return np.array([tree.predict(row) for row in X])


CASES = [(fit_predict, np.random.default_rng(1).random((8, 2)), np.array([0, 1, 1, 0, 2, 1, 0, 2]))]
