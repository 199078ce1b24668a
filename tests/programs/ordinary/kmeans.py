import numpy as np


def initial_centers(X, k):
    centers = [X[0]]
    while len(centers) < k:
        distances = np.min([np.sum((X - c) ** 2, axis=1) for c in centers], axis=0)
        centers.append(X[distances.argmax()])
    return np.array(centers)


def kmeans(X, k, max_iter=20, tol=1e-6, verbose=True):
    X = np.asarray(X, dtype=float)
    centers = initial_centers(X, k)
    labels = None
    for it in range(max_iter):
        distances = np.linalg.norm(X[:, np.newaxis] - centers, axis=2)
        labels = np.argmin(distances, axis=1)
        new_centers = np.array([X[labels == j].mean(axis=0) for j in range(k)])
        if np.allclose(new_centers, centers, atol=tol):
            if verbose:
                print("converged after", it + 1, "iterations")
            break
        centers = new_centers
    return centers, labels, ((X - centers[labels]) ** 2).sum()


CASES = [(kmeans, np.random.default_rng(2).normal(size=(12, 2)), 3)]
