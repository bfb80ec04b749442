"""Laws to draw data from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

Shape = tuple[int, ...]


class Law(Protocol):
    """A distribution on the real line with a finite variance."""

    @property
    def mean(self) -> float: ...

    @property
    def variance(self) -> float: ...

    def draw(self, rng: Generator, size: Shape) -> np.ndarray: ...


@dataclass(frozen=True)
class Normal:
    mean: float = 0.0
    sd: float = 1.0

    @property
    def variance(self) -> float:
        return self.sd**2

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return rng.normal(self.mean, self.sd, size)


@dataclass(frozen=True)
class Gamma:
    """Skewed to the right; the exponential law when the shape is 1."""

    shape: float
    scale: float

    @property
    def mean(self) -> float:
        return self.shape * self.scale

    @property
    def variance(self) -> float:
        return self.shape * self.scale**2

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return rng.gamma(self.shape, self.scale, size)


@dataclass(frozen=True)
class Poisson:
    mean: float

    @property
    def variance(self) -> float:
        return self.mean

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return rng.poisson(self.mean, size).astype(float)


@dataclass(frozen=True)
class Uniform:
    """Uniform on [0, 1]."""

    mean = 1 / 2
    variance = 1 / 12

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return rng.random(size)


@dataclass(frozen=True)
class Beta:
    a: float
    b: float

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    @property
    def variance(self) -> float:
        return self.mean * (1 - self.mean) / (self.a + self.b + 1)

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return rng.beta(self.a, self.b, size)


@dataclass(frozen=True)
class Bernoulli:
    p: float

    @property
    def mean(self) -> float:
        return self.p

    @property
    def variance(self) -> float:
        return self.p * (1 - self.p)

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return (rng.random(size) < self.p).astype(float)


@dataclass(frozen=True)
class ThreePoint:
    """Mass p/2 on each of −1 and +1, and the rest on 0."""

    p: float
    mean = 0.0

    @property
    def variance(self) -> float:
        return self.p

    def draw(self, rng: Generator, size: Shape) -> np.ndarray:
        return rng.choice([-1.0, 0.0, 1.0], size, p=[self.p / 2, 1 - self.p, self.p / 2])


def correlated_pair(
    rng: Generator, size: Shape, law: Law, rho: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of mean 0, variance 1 and correlation |ρ| < 1, mixed from independent draws.

    For standardised draws z₁ and z₂, the Cholesky factor gives z₁ and ρz₁ + √(1 − ρ²)z₂.
    """
    z = (law.draw(rng, (*size, 2)) - law.mean) / np.sqrt(law.variance)
    first, second = np.linalg.cholesky([[1, rho], [rho, 1]])
    return z @ first, z @ second
