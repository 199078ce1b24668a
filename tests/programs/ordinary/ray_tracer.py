from abc import ABC, abstractmethod
from math import inf, sqrt


class Vec:
    def __init__(self, x=0, y=0, z=0):
        self.x, self.y, self.z = x, y, z

    def __iter__(self):
        return iter((self.x, self.y, self.z))

    def __sub__(self, other):
        return Vec(*(a - b for a, b in zip(self, other)))

    def __mul__(self, k):
        return Vec(self.x * k, self.y * k, self.z * k)

    __rmul__ = __mul__

    def __matmul__(self, other):
        return self.x * other.x + self.y * other.y + self.z * other.z

    def unit(self):
        return self * (1 / sqrt(self @ self))


class Shape(ABC):
    @abstractmethod
    def hit(self, ray): ...


class Sphere(Shape):
    def __init__(self, center, radius):
        self.center, self.radius = center, radius

    def hit(self, ray):
        b = ray @ self.center
        disc = b**2 - self.center @ self.center + self.radius**2
        return b - sqrt(disc) if disc > 0 else inf

    def normal(self, point):
        return (point - self.center).unit()


class Floor(Shape):
    def hit(self, ray):
        return -1 / ray.y if ray.y < 0 else inf

    def normal(self, point):
        return Vec(y=1)


def render(width, height, radius):
    scene = [Sphere(Vec(0, 0, 3), radius), Floor()]
    light = Vec(1, 2, -2).unit()
    rows = []
    for j in range(height):
        row = ""
        for i in range(width):
            ray = Vec(i / width - 0.5, 0.5 - j / height, 1).unit()
            nearest = min(scene, key=lambda shape: shape.hit(ray))
            t = nearest.hit(ray)
            row += " " if t == inf else ".:-=+*#%@"[int(8 * max(0, nearest.normal(t * ray) @ light))]
        rows.append(row.rstrip())
    return rows


CASES = [(render, 8, 5, 1.0)]
