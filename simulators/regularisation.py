"""Ridge regression and the lasso, on labels y = Xw + N(0, σ²I)."""

import numpy as np
from numpy.random import Generator

import statclaims as sc
from simulators.methods.least_squares import lasso, mean_squared_error, predict, ridge, squared_norm
from simulators.methods.linear_model import design_with_correlation, fixed_design, noisy_labels


@sc.simulator
def ridge_weights(
    rng: Generator, reps: int, *, n: int, w: tuple[float, ...], sigma: float, lam: float
) -> np.ndarray:
    """The ridge weights on a fixed design with XᵀX = nI."""
    x = fixed_design(n, len(w))
    return ridge(x, noisy_labels(rng, reps, x @ w, sigma), lam)


@sc.simulator
def ridge_under_prior(
    rng: Generator,
    reps: int,
    *,
    n: int,
    d: int,
    sigma: float,
    sigma0: float,
    lam: float,
    rho: float = 0.0,
) -> dict[str, np.ndarray]:
    """Ridge when w ~ N(0, σ₀²I): ‖ŵ − w‖², and the length of the log-posterior's gradient at ŵ.

    With d > n, the design is a tall one on its side: at ρ = 0 its rows are orthogonal, XXᵀ = dI.
    """
    x = fixed_design(n, d, rho) if n >= d else fixed_design(d, n, rho).T
    w = rng.normal(0, sigma0, size=(reps, d))
    y = noisy_labels(rng, reps, predict(x, w), sigma)
    fit = ridge(x, y, lam)
    gradient = (y - predict(x, fit)) @ x / sigma**2 - fit / sigma0**2
    return {"squared_error": squared_norm(fit - w), "gradient": np.sqrt(squared_norm(gradient))}


@sc.simulator
def ridge_path(
    rng: Generator,
    reps: int,
    *,
    n: int,
    w: tuple[float, ...],
    sigma: float,
    lams: tuple[float, ...],
    rho: float = 0.0,
) -> dict[str, np.ndarray]:
    """‖ŵ − w‖², ‖ŵ‖² and the training MSE of ridge on one data set, with a column for each λ."""
    x = fixed_design(n, len(w), rho)
    y = noisy_labels(rng, reps, x @ w, sigma)
    fits = [ridge(x, y, lam) for lam in lams]
    return {
        "squared_error": np.column_stack([squared_norm(fit - w) for fit in fits]),
        "squared_length": np.column_stack([squared_norm(fit) for fit in fits]),
        "train": np.column_stack([mean_squared_error(y, predict(x, fit)) for fit in fits]),
    }


@sc.simulator
def ridge_test_errors(
    rng: Generator,
    reps: int,
    *,
    n: int,
    w: tuple[float, ...],
    sigma: float,
    lams: tuple[float, ...],
) -> np.ndarray:
    """Ridge's squared error on a fresh example with x ~ N(0, I), with a column for each λ.

    It is trained on a fixed design with XᵀX = nI.
    """
    x = fixed_design(n, len(w))
    y = noisy_labels(rng, reps, x @ w, sigma)
    x_test = rng.standard_normal((reps, len(w)))
    y_test = rng.normal(x_test @ w, sigma)
    predictions = [np.vecdot(x_test, ridge(x, y, lam)) for lam in lams]
    return np.column_stack([(y_test - prediction) ** 2 for prediction in predictions])


@sc.simulator
def ridge_bias_and_variance(
    rng: Generator,
    reps: int,
    *,
    n: int,
    w: tuple[float, ...],
    sigma: float,
    lam: float,
    rho: float = 0.0,
    redraw: bool = False,
) -> dict[str, np.ndarray]:
    """Unbiased estimates of ridge's total variance and squared bias.

    For fits u and v to independent data sets, they are ‖u − v‖²/2 and (u − w)ᵀ(v − w). With
    `redraw`, each data set has its own inputs x ~ N(0, I) in place of the fixed design.
    """

    def fit() -> np.ndarray:
        x = rng.standard_normal((reps, n, len(w))) if redraw else fixed_design(n, len(w), rho)
        return ridge(x, noisy_labels(rng, reps, x @ w, sigma), lam)

    u, v = fit(), fit()
    return {"variance": squared_norm(u - v) / 2, "squared bias": np.vecdot(u - w, v - w)}


@sc.simulator
def lasso_fit(
    rng: Generator,
    reps: int,
    *,
    n: int,
    w: tuple[float, ...],
    sigma: float,
    lam: float,
    rho: float = 0.0,
) -> dict[str, np.ndarray]:
    """The lasso weights on a fixed design, and the residual's pull xⱼᵀ(y − Xŵ) on each."""
    x = fixed_design(n, len(w), rho)
    y = noisy_labels(rng, reps, x @ w, sigma)
    fit = lasso(x, y, lam)
    return {"weights": fit, "pull": (y - predict(x, fit)) @ x}


@sc.simulator
def lasso_finds_support(
    rng: Generator, reps: int, *, n: int, r: float, beta: float, sigma: float, lam: float
) -> np.ndarray:
    """Whether the lasso's signs are (0, +, +) when w = (0, β, β).

    The useless first feature has correlation r with each of the real ones, which are orthogonal.
    """
    x = design_with_correlation(n, np.array([[1, r, r], [r, 1, 0], [r, 0, 1]]))
    fit = lasso(x, noisy_labels(rng, reps, x @ (0, beta, beta), sigma), lam)
    return (np.sign(fit) == (0, 1, 1)).all(axis=1)
