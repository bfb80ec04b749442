"""5. Estimating generalisation error"""

import numpy as np
from hypothesis import given
from scipy import special, stats

import statclaims as sc
from claims.domains import locations, span
from claims.drawing import points_over_curve
from claims.linear_domains import correlations, noise_levels, weights
from simulators.generalisation import (
    cross_validation,
    feature_selection,
    held_out_mistakes,
    ols_errors,
)
from simulators.regression import random_design_errors

EVALUATION = "CS195-5: Evaluation in machine learning"
BOTH_COURSES = ["CMPUT 267: Generalization Error", EVALUATION]


def training_and_test(errors):
    return errors["train"].named("training error"), errors["test"].named("test error")


@sc.claim(
    "For y = Xw + N(0, σ²I), with X a fixed n × d matrix of rank d, least squares has expected "
    "mean squared error σ²(1 − d/n) in training, but σ²(1 + d/n) on fresh labels at the same "
    "inputs.",
    domain="1 to 6 weights between −3 and 3, n from 7 to 20, σ from 0.2 to 3 and correlations "
    "from −0.9 to 0.9 between neighbouring columns",
    source=BOTH_COURSES,
)
@given(n=span(7, 20, first=7), w=weights(6), sigma=noise_levels, rho=correlations)
def test_training_error_is_optimistic(n, w, sigma, rho):
    """The fit absorbs the noise in d of the n directions. That noise is missing from the training
    residuals, and it is added to the fresh noise at test time.
    """
    d = len(w)
    training, test = training_and_test(ols_errors(n=n, w=w, sigma=sigma, rho=rho))
    sc.assert_mean(training, equals=sigma**2 * (1 - d / n))
    sc.assert_mean(test, equals=sigma**2 * (1 + d / n))


@sc.claim(
    "With n > d inputs x from N(0, I) in d dimensions and labels wᵀx + N(0, σ²), least squares "
    "has expected mean squared error σ²(1 − d/n) in training, strictly below that on fresh "
    "inputs.",
    domain="1 to 3 weights between −3 and 3, n from 13 to 18 and σ from 0.2 to 3",
    part_of=test_training_error_is_optimistic,
)
@given(n=span(13, 18, first=13), w=weights(3), sigma=noise_levels)
def test_training_error_is_below_generalisation_error(n, w, sigma):
    """The fit does at least as well as the true weights on its training set, and no better than
    them on fresh data. The true weights have mean squared error σ² on both.
    """
    training, test = training_and_test(random_design_errors(n=n, w=w, sigma=sigma, m=5))
    sc.assert_mean(training, below=test)
    sc.assert_mean(training, equals=sigma**2 * (1 - len(w) / n))


@sc.false_claim(
    "For least squares on a linear model with Gaussian noise, the mean squared error in training "
    "is an unbiased estimate of that on fresh labels at the same inputs.",
    domain="1 to 6 weights between −3 and 3, 7 to 16 points and a noise standard deviation from "
    "0.2 to 3",
    twin_of=test_training_error_is_optimistic,
)
@given(n=span(7, 16, first=7), w=weights(6), sigma=noise_levels)
def test_training_error_is_unbiased(n, w, sigma):
    """For weights fixed in advance, the error on any sample is unbiased. But these weights were
    chosen to fit the training noise, so with d weights, n points and noise variance σ² the training
    error is too low by 2σ²d/n on average.
    """
    training, test = training_and_test(ols_errors(n=n, w=w, sigma=sigma))
    sc.assert_mean(training, equals=test)


@sc.figure(of=test_training_error_is_optimistic)
def draw_errors_against_complexity(ax):
    """Training and test error of least squares on n = 20 fixed inputs, with σ = 1. Only the first
    feature matters: each further weight lowers one error and raises the other by σ²/n.
    """
    n, sizes, line = 20, range(1, 20, 2), np.array([0, 20])
    errors = [ols_errors(n=n, w=(1.0,) + (0.0,) * (d - 1), sigma=1.0).sample(400) for d in sizes]
    for name, label, sign in [("test", "test", 1), ("train", "training", -1)]:
        samples = [error[name] for error in errors]
        points_over_curve(ax, sizes, samples, line, 1 + sign * line / n, label=label)
    ax.axhline(1, color="grey", linewidth=0.8)
    ax.set(xlabel="number of weights d", ylabel="mean squared error", xticks=range(0, 21, 5))
    ax.set_ylim(top=2.6)
    ax.legend(loc="upper left")


def risk_of_cut(cut, mu):
    """The error rate of "positive when x > cut" for equally likely classes N(±μ, 1)."""
    return (special.ndtr(cut - mu) + special.ndtr(-cut - mu)) / 2


@sc.claim(
    "A classifier that errs with probability ε, fixed before seeing m independent test points, "
    "makes Binomial(m, ε) mistakes on them, so its error rate has mean ε and variance ε(1 − ε)/m.",
    domain="m from 2 to 12, equally likely classes N(±μ, 1) with μ from 0 to 1.5, and thresholds "
    "from −2 to 2",
    source=BOTH_COURSES,
)
@given(m=span(2, 12, first=6), mu=span(0, 1.5, first=0.8), cut=span(-2, 2, first=0.5))
def test_test_error_is_binomial(m, mu, cut):
    """Each test point is an independent draw that the classifier has never seen, so each is wrong
    with the same probability ε, the classifier's risk.
    """
    risk = risk_of_cut(cut, mu)
    mistakes = held_out_mistakes(m=m, mu=mu, cuts=(cut,))["mistakes"]
    rate = (mistakes / m).named("test error")
    sc.assert_distribution(mistakes, stats.binom(m, risk))
    sc.assert_mean(rate, equals=risk, bounds=(0, 1))
    sc.assert_variance(rate, equals=risk * (1 - risk) / m)


CANDIDATE_CUTS = (-1.0, -0.5, 0.0, 0.5, 1.0)


@sc.claim(
    "For equally likely classes N(±μ, 1) with μ from 0.8 to 1.5, the best of the thresholds 0, "
    "±0.5 and ±1 on 10 to 20 test points has on average a lower risk than a random pick, but its "
    "error on those points understates its own risk.",
    domain="those ranges, with ties going to the lowest threshold",
    part_of=test_test_error_is_binomial,
    tags=["illustration"],
)
@given(m=span(10, 20, first=12), mu=span(0.8, 1.5, first=1.0))
def test_tuned_threshold_looks_better_than_it_is(m, mu):
    """The risk is the chance of a mistake on a fresh point. The winning threshold owes its score
    partly to merit and partly to luck on these points, and only the merit carries over to new ones.
    """
    tuned = held_out_mistakes(m=m, mu=mu, cuts=CANDIDATE_CUTS)
    risk = risk_of_cut(tuned["cut"], mu).named("risk of the chosen cut")
    sc.assert_mean(risk, below=np.mean(risk_of_cut(np.array(CANDIDATE_CUTS), mu)), bounds=(0, 1))
    sc.assert_mean((tuned["mistakes"] / m).named("test error"), below=risk, bounds=(0, 1))


@sc.false_claim(
    "If a classifier's threshold is the best of five on m test points, its error rate on those "
    "points is an unbiased estimate of its chance of a mistake on a fresh point.",
    domain="m from 2 to 20, equally likely classes N(±μ, 1) with μ from 0 to 1.2, and the "
    "thresholds 0, ±0.5 and ±1",
    twin_of=test_test_error_is_binomial,
)
@given(m=span(2, 20, first=6), mu=span(0, 1.2, first=0.8))
def test_tuning_on_the_test_set_is_harmless(m, mu):
    """Each threshold's test error is unbiased, and picking one number hardly feels like training.
    But the pick favours whichever threshold was lucky on these points, so its score is on average
    below its risk.
    """
    tuned = held_out_mistakes(m=m, mu=mu, cuts=CANDIDATE_CUTS)
    risk = risk_of_cut(tuned["cut"], mu).named("risk of the chosen cut")
    sc.assert_mean((tuned["mistakes"] / m).named("test error"), equals=risk)


# With fewer expected mistakes the winner is nearly always perfect, and its mean is a rare event.
contests = {"m": span(6, 12, first=8), "risk": span(0.25, 0.5, first=0.3)}
CONTESTS = (
    "m from 6 to 12 and ε from 0.25 to 0.5. Each model predicts the class by the sign of its own "
    "feature, the features are independent N(±μ, 1) given the class, and the learner picks one"
)


def winner_among(models, m, risk):
    """The chosen model's score on the m points that chose it, and its error on a fresh one."""
    winner = feature_selection(features=models, m=m, mu=-special.ndtri(risk))
    return winner["winning_score"].named("winning score"), winner["fresh_error"].named(
        "winner's fresh error"
    )


@sc.claim(
    "If M models each err with probability ε, independently, and the best on m points is chosen, "
    "its error rate on those points has mean (1/m)·Σ P(Binomial(m, ε) ≥ j)^M, summed over j = 1, "
    "…, m. On a fresh point it errs with probability ε.",
    domain=f"M from 1 to 6, {CONTESTS}",
    source=EVALUATION,
)
@given(models=span(1, 6, first=3), **contests)
def test_selection_reuses_the_data(models, m, risk):
    """The smallest count of mistakes is at least j only if all M counts are, and the mean of a
    count is the sum of those tail probabilities. More candidates give a better winning score,
    though the winner is no better than the rest.
    """
    at_least_j = stats.binom.sf(np.arange(m), m, risk)
    score, fresh_error = winner_among(models, m, risk)
    sc.assert_mean(score, equals=sum(at_least_j**models) / m, bounds=(0, 1))
    sc.assert_mean(fresh_error, equals=risk, bounds=(0, 1))


@sc.claim(
    "If two or more models each err with probability 0 < ε < 1, independently, on a set of m "
    "points, the lowest of their error rates is on average strictly below ε.",
    domain=f"2 to 20 models, {CONTESTS}",
    part_of=test_selection_reuses_the_data,
)
@given(models=span(2, 20, first=2), **contests)
def test_winner_looks_better_than_it_is(models, m, risk):
    """The models are equally good, so the winner is only the luckiest on these points."""
    score, _ = winner_among(models, m, risk)
    sc.assert_mean(score, below=risk, bounds=(0, 1))


@sc.false_claim(
    "If several models each err with probability ε, and the best on m validation points is "
    "chosen, its error rate on those points is an unbiased estimate of ε.",
    domain=f"2 to 6 models, {CONTESTS}",
    twin_of=test_selection_reuses_the_data,
)
@given(models=span(2, 6, first=3), **contests)
def test_winning_score_is_unbiased(models, m, risk):
    """Every model's score is unbiased, and the winner is one of the models. But it was picked
    because its score was lowest, and the minimum of several noisy scores is on average below their
    common mean.
    """
    score, _ = winner_among(models, m, risk)
    sc.assert_mean(score, equals=risk, bounds=(0, 1))


@sc.claim(
    "On n independent draws in K equal folds, the cross-validation score is unbiased for the "
    "expected error of training on t = n(K − 1)/K points. When the training mean predicts labels "
    "of variance σ², that squared error is σ²(1 + 1/t).",
    domain="the training mean, with normal labels of mean −10 to 10, σ from 0.2 to 3, and 2 to 6 "
    "folds of 1 to 5 points",
    source=BOTH_COURSES,
)
@given(folds=span(2, 6, first=3), fold_size=span(1, 5, first=2), mu=locations, sigma=noise_levels)
def test_cv_estimates_smaller_training_set(folds, fold_size, mu, sigma):
    """Each fold is an honest test set for a model trained on the other t points. That model's
    squared error on a fresh label is the label's own variance σ² plus the variance σ²/t of the
    training mean.
    """
    score = cross_validation(folds=folds, fold_size=fold_size, mu=mu, sigma=sigma)["score"]
    sc.assert_mean(
        score.named("cross-validation score"), equals=sigma**2 * (1 + 1 / (fold_size * (folds - 1)))
    )


@sc.false_claim(
    "On n independent draws, the K-fold cross-validation score is an unbiased estimate of the "
    "expected error of training on all n.",
    domain="the training mean as predictor, with 2 folds of 1 to 4 normal labels",
    twin_of=test_cv_estimates_smaller_training_set,
)
@given(fold_size=span(1, 4, first=2), mu=locations, sigma=noise_levels)
def test_cv_estimates_full_training_set(fold_size, mu, sigma):
    """Cross-validation uses all n points, and we quote it for the model trained on all of them. But
    each model that it scores had one fold held out, so it is pessimistic: with two folds the
    training mean scores σ²(1 + 2/n), not σ²(1 + 1/n).
    """
    score = cross_validation(folds=2, fold_size=fold_size, mu=mu, sigma=sigma)["score"]
    sc.assert_mean(
        score.named("cross-validation score"), equals=sigma**2 * (1 + 1 / (2 * fold_size))
    )


@sc.claim(
    "When cross-validating the mean of n independent N(μ, σ²) labels in K equal folds, with t = "
    "n(K − 1)/K, two folds' mean squared errors have covariance 2σ⁴n²/t⁴. The usual squared error "
    "bar, the folds' sample variance over K, falls short of the score's variance by that much on "
    "average.",
    domain="normal labels of mean −10 to 10, σ from 0.2 to 3, and 2 to 5 folds of 1 to 4 points",
    source=EVALUATION,
)
@given(folds=span(2, 5, first=3), fold_size=span(1, 4, first=1), mu=locations, sigma=noise_levels)
def test_cv_folds_are_dependent(folds, fold_size, mu, sigma):
    """Each fold's test points help to train the other's model, so the errors rise together. The
    score is the average of the folds' errors. What the folds share adds to its variance, but not to
    the spread between them.
    """
    n, t = folds * fold_size, (folds - 1) * fold_size
    covariance, mean_score = 2 * sigma**4 * n**2 / t**4, sigma**2 * (1 + 1 / t)
    cv = cross_validation(folds=folds, fold_size=fold_size, mu=mu, sigma=sigma)
    shortfall = (cv["score"] - mean_score) ** 2 - cv["naive_variance"]
    sc.assert_covariance(cv["first_fold"], cv["second_fold"], equals=covariance)
    sc.assert_mean(shortfall.named("shortfall of the squared error bar"), equals=covariance)


@sc.false_claim(
    "In K-fold cross-validation on independent draws, the errors on different folds are "
    "uncorrelated, because the folds share no points.",
    domain="the training mean as predictor, with 2 folds of 2 to 5 normal labels",
    twin_of=test_cv_folds_are_dependent,
)
@given(fold_size=span(2, 5, first=3), mu=locations, sigma=noise_levels)
def test_cv_folds_are_uncorrelated(fold_size, mu, sigma):
    """Separate test sets would give independent errors if the models were fixed. But each fold
    trains the other's model, so when two folds happen to differ, both errors are large together.
    """
    cv = cross_validation(folds=2, fold_size=fold_size, mu=mu, sigma=sigma)
    sc.assert_covariance(cv["first_fold"], cv["second_fold"], equals=0)
