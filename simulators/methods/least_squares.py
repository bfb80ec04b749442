"""Linear fits for a whole batch of data sets at once.

Labels `y` have shape (reps, n) and weights come back as (reps, d). The design `x` is either
fixed, (n, d), or drawn afresh for each replication, (reps, n, d). A fixed design is factorised
once, so fitting the batch costs one matrix product. No intercept is added.
"""

import numpy as np

LASSO_TOLERANCE = 1e-6  # The lasso stops once a sweep moves no weight by this much.


def predict(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Xw for each replication."""
    if x.ndim == 2:
        return w @ x.T
    return (x @ w[..., None])[..., 0]


def squared_norm(v: np.ndarray) -> np.ndarray:
    """‖v‖² = vᵀv, along the last axis."""
    return np.vecdot(v, v)


def mean_squared_error(y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """Σ(y − ŷ)²/n for each replication."""
    residual = y - prediction
    n = residual.shape[-1]
    return squared_norm(residual) / n


def ols(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The minimiser of ‖y − Xw‖², for X of full column rank: X⁺y = (XᵀX)⁻¹Xᵀy."""
    if x.ndim == 2:
        return y @ np.linalg.pinv(x).T
    # A pseudo-inverse for each replication takes over ten times as long as these equations.
    n, d = x.shape[-2:]
    if n == d:
        return _solve(x, y)  # Forming XᵀX would square an already large condition number.
    return _solve(x.mT @ x, predict(x.mT, y))


def ridge(x: np.ndarray, y: np.ndarray, lam: float) -> np.ndarray:
    """The minimiser of ‖y − Xw‖² + λ‖w‖²: (XᵀX + λI)⁻¹Xᵀy, which is also Xᵀ(XXᵀ + λI)⁻¹y."""
    n, d = x.shape[-2:]
    if d > n:
        return predict(x.mT, _solve(x @ x.mT + lam * np.eye(n), y))
    return _solve(x.mT @ x + lam * np.eye(d), predict(x.mT, y))


def min_norm(x: np.ndarray, y: np.ndarray, *, svd: bool = False) -> np.ndarray:
    """The shortest minimiser of ‖y − Xw‖². It interpolates when X has rank n.

    Set `svd` for designs that are close to losing rank: slower, but twice the digits.
    """
    if svd:
        return predict(np.linalg.pinv(x), y)
    n, d = x.shape[-2:]
    return ols(x, y) if d <= n else ridge(x, y, 0.0)


def lasso(x: np.ndarray, y: np.ndarray, lam: float, *, max_sweeps: int = 10_000) -> np.ndarray:
    """The minimiser of ½‖y − Xw‖² + λ‖w‖₁ on a fixed design, by cyclic coordinate descent."""
    xtx, xty = x.T @ x, y @ x
    w = np.zeros_like(xty)
    for _ in range(max_sweeps):
        before = w.copy()
        for j in range(x.shape[1]):
            w[:, j] = 0
            pull = xty[:, j] - w @ xtx[j]  # xⱼᵀ(y − Xw), with weight j left out
            w[:, j] = soft_threshold(pull, lam) / xtx[j, j]
        if abs(w - before).max() < LASSO_TOLERANCE:
            return w
    raise np.linalg.LinAlgError(
        f"The lasso did not converge in max_sweeps={max_sweeps}. Nearly collinear columns need "
        "more sweeps."
    )


def soft_threshold(z: np.ndarray, lam: float | np.ndarray) -> np.ndarray:
    """z moved λ towards 0, stopping at exactly 0."""
    return z - np.clip(z, -lam, lam)


def _solve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A⁻¹b for each row b, with one A for the batch or one for each row."""
    if a.ndim == 2:
        return b @ np.linalg.inv(a).T
    try:
        return np.linalg.solve(a, b[..., None])[..., 0]
    except np.linalg.LinAlgError:  # A drawn design lost rank, as when a ReLU unit never fires.
        return predict(np.linalg.pinv(a), b)
