"""Cross-validation and mistake counts against scikit-learn."""

import numpy as np
import pytest
from sklearn import dummy, metrics, model_selection

from simulators.generalisation import count_mistakes, fold_errors


@pytest.mark.parametrize("folds", [2, 3, 12])
def test_fold_errors_match_scikit_learn(folds):
    y = np.random.default_rng(0).normal(2, 3, size=(3, 12))
    expected = [
        -model_selection.cross_val_score(
            dummy.DummyRegressor(), row[:, None], row, cv=folds, scoring="neg_mean_squared_error"
        )
        for row in y
    ]
    np.testing.assert_allclose(fold_errors(y, folds), expected)


def test_mistake_counts_match_scikit_learn():
    rng = np.random.default_rng(1)
    x, positive, cuts = rng.normal(size=(4, 15)), rng.random((4, 15)) < 0.5, (-0.5, 0.0, 1.0)
    expected = [
        [metrics.zero_one_loss(labels, row > cut, normalize=False) for cut in cuts]
        for row, labels in zip(x, positive, strict=True)
    ]
    counts = count_mistakes(x[:, None], positive[:, None], np.array(cuts)[:, None])
    np.testing.assert_array_equal(counts, expected)
