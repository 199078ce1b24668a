import numpy as np


class KalmanFilter:
    def __init__(self, dt, q=1e-2, r=0.5):
        self.F = np.array([[1, dt], [0, 1]])
        self.H = np.array([[1.0, 0.0]])
        self.Q = q * np.eye(2)
        self.R = np.array([[r]])
        self.x = np.zeros((2, 1))
        self.P = np.eye(2) * 10

    def predict(self):
        self.x = self.F @ self.x
        self.P = self.F @ self.P @ self.F.T + self.Q

    def update(self, z):
        y = z - self.H.dot(self.x)
        S = self.H @ self.P @ self.H.T + self.R
        K = self.P @ self.H.T @ np.linalg.inv(S)
        self.x += K @ y
        self.P = (np.identity(len(self.x)) - K @ self.H) @ self.P


def track(measurements, dt):
    kf = KalmanFilter(dt)
    states = []
    for z in measurements:
        kf.predict()
        if not np.isnan(z):
            kf.update(z)
        states.append(kf.x.flatten())
    return np.vstack(states), np.trace(kf.P)


CASES = [(track, np.array([0.1, 1.2, np.nan, 2.9, 4.2]), 0.5)]
