"""Logistic and softmax regression for a whole batch of data sets at once.

Inputs `x` have shape (reps, n, d) and labels `y` have shape (reps, n). Losses are summed over
the n examples, every weight is penalised, and no intercept is added.
"""

import numpy as np
from scipy.special import expit, log_expit

from simulators.methods.least_squares import predict, soft_threshold

# The four inputs of the XOR problem, and their labels.
CORNERS = np.array([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
XOR = CORNERS[:, 0] * CORNERS[:, 1] > 0


def draw_labels(rng: np.random.Generator, scores: np.ndarray) -> np.ndarray:
    """y ~ Bernoulli(sig(score)) for each score."""
    return rng.random(scores.shape) < expit(scores)


def cross_entropy(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """−y ln p − (1−y) ln(1−p) for each p = sig(score), where 1 − p = sig(−score)."""
    return -log_expit(np.where(y, scores, -scores))


def gradient(x: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Xᵀ(sig(Xw) − y), the gradient of the summed cross-entropy."""
    return predict(x.mT, expit(predict(x, w)) - y)


def curvature_bound(x: np.ndarray) -> np.ndarray:
    """‖X‖₂²/4, which no eigenvalue of the Hessian exceeds, as a column (reps, 1)."""
    return np.linalg.eigvalsh(x.mT @ x)[:, -1:] / 4


def fit_l2(
    x: np.ndarray, y: np.ndarray, lam: float, *, tol: float = 1e-4, max_steps: int = 200
) -> np.ndarray:
    """The minimiser of cross-entropy + (λ/2)‖w‖² for λ > 0, by damped Newton steps.

    A step that would move some score by δ is scaled by ln(1+δ)/δ. That always lowers the
    objective, because the loss's third derivative is no larger than its second. It stops once
    every δ < `tol`, which leaves an error of order tol².
    """
    reps, _, d = x.shape
    w = np.zeros((reps, d))
    for _ in range(max_steps):
        p = expit(predict(x, w))
        slope = gradient(x, y, w) + lam * w
        hessian = x.mT @ ((p * (1 - p))[..., None] * x) + lam * np.eye(d)
        step = np.linalg.solve(hessian, slope[..., None])[..., 0]
        delta = abs(predict(x, step)).max(axis=1, keepdims=True, initial=1e-12)
        w -= np.log1p(delta) / delta * step
        if delta.max() < tol:
            return w
    raise np.linalg.LinAlgError(
        f"Logistic regression did not converge in max_steps={max_steps}. On separable data it "
        f"needs more steps, or a larger penalty than lam={lam}."
    )


def fit_l1(
    x: np.ndarray, y: np.ndarray, lam: float, *, steps: int, tol: float = 1e-4
) -> np.ndarray:
    """Proximal gradient steps from 0 on cross-entropy + λ‖w‖₁; plain descent when λ = 0.

    It stops before `steps` once no weight feels a net pull of `tol` or more.
    """
    eta = 1 / curvature_bound(x)
    w = np.zeros_like(x[:, 0])
    for _ in range(steps):
        before, w = w, soft_threshold(w - eta * gradient(x, y, w), eta * lam)
        if np.allclose(w, before, rtol=0, atol=eta * tol):
            break
    return w


def softmax(scores: np.ndarray) -> np.ndarray:
    """exp(s_k)/Σ exp(s_j), with the classes along axis 1."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_softmax(
    x: np.ndarray, y: np.ndarray, lam: float, *, classes: int, steps: int
) -> np.ndarray:
    """Weights (reps, classes, d) for multinomial cross-entropy + (λ/2)‖W‖², from W = 0.

    Each step is Newton's with the Hessian replaced by its upper bound XᵀX/2 + λI, so it always
    lowers the objective and the matrix is inverted only once.
    """
    reps, _, d = x.shape
    one_hot = y[:, None] == np.arange(classes)[:, None]
    inverse = np.linalg.inv(x.mT @ x / 2 + lam * np.eye(d))
    w = np.zeros((reps, classes, d))
    for _ in range(steps):
        slope = (softmax(w @ x.mT) - one_hot) @ x + lam * w
        w -= slope @ inverse
    return w
