"""Naive Bayes against scikit-learn and exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
from sklearn.naive_bayes import BernoulliNB

from simulators.naive_bayes import classify, log_joint, train


def test_fit_and_forecast_match_sklearn():
    rng = np.random.default_rng(0)
    messages, labels = rng.random((24, 5)) < rng.random(5), np.arange(24) < 7
    model = BernoulliNB(alpha=1, class_prior=[18 / 26, 8 / 26]).fit(messages, labels)
    x = rng.random((50, 5)) < 0.5

    theta, prior = train(messages[None], labels[None])
    choice, posterior = classify(x, theta, prior)

    np.testing.assert_allclose(np.log(theta[0]), model.feature_log_prob_)
    np.testing.assert_allclose(log_joint(x, theta, prior), model.predict_joint_log_proba(x))
    np.testing.assert_allclose(posterior, model.predict_proba(x)[:, 1])
    np.testing.assert_array_equal(choice, model.predict(x))


def test_long_messages_are_ranked_as_in_exact_arithmetic():
    numerators = np.random.default_rng(1).integers(50, 500, size=(12, 2, 1200))
    exact = [
        [math.prod(Fraction(count, 1000) for count in counts) for counts in classes]
        for classes in numerators.tolist()
    ]
    choice, _ = classify(np.ones((12, 1200), dtype=bool), numerators / 1000, prior=0.5)
    assert choice.tolist() == [spam > ham for ham, spam in exact]
