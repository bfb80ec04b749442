"""13. Naive Bayes"""

import itertools
import math

import numpy as np
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit

import statclaims as sc
from claims.domains import span
from simulators.naive_bayes import (
    copied_features,
    full_table_misses,
    likelihood_of_all_words,
    long_message,
    spam_filter,
    trained_filter,
)

NAIVE_BAYES = "CPSC 340: Naive Bayes (Algorithm and implementation)"
FEW_CASES = {"quick": 2, "default": 10, "nightly": 30}


def word_rates(low, high):
    """Each word's rates in classes 0 and 1. The simplest is a telling word, and lopsided."""
    ham, spam = (span(low, high, first=low + share * (high - low)) for share in (0.1, 0.7))
    return st.lists(st.tuples(ham, spam), min_size=2, max_size=4)


def joint_table(rates, prior):
    """p(x, y), with a row for each pattern x in binary order and a column for each class."""
    return np.array(
        [
            [
                p_y * math.prod(r[y] if bit else 1 - r[y] for bit, r in zip(x, rates, strict=True))
                for y, p_y in enumerate([1 - prior, prior])
            ]
            for x in itertools.product([0, 1], repeat=len(rates))
        ]
    )


def bayes_risk(rates, prior):
    return joint_table(rates, prior).min(axis=1).sum()


@sc.claim(
    "If words xⱼ are independent given the class y, and their true rates and the prior are known, "
    "choosing the class with the larger p(y)Πp(xⱼ | y) has the least possible error, Σₓ min(p(x, "
    "0), p(x, 1)). Dividing by p(x) never changes the choice.",
    domain="2 to 4 words, with the prior and each word's rate in each class from 0.1 to 0.9",
    source=[NAIVE_BAYES, "CS195-5: What have we covered?"],
)
@given(prior=span(0.1, 0.9, first=0.3), rates=word_rates(0.1, 0.9))
def test_naive_bayes_optimal_if_independent(rates, prior):
    """Here y is the class, 0 or 1, and xⱼ says whether word j is present. Under independence the
    product is exactly p(x, y), so at each x the rule loses only the smaller of the two. Both
    classes share the divisor p(x).
    """
    table = joint_table(rates, prior)
    posterior = table[:, 1] / table.sum(axis=1)
    verdicts = spam_filter(rates=rates, prior=prior, assumed_prior=prior)

    def picks_likelier_class(verdicts):
        p = posterior[verdicts["x"] @ 2 ** np.arange(len(rates))[::-1]]
        chosen = np.where(verdicts["choice"], p, 1 - p)
        return (abs(verdicts["posterior"] - p) < 1e-12) & (chosen > 0.5 - 1e-12)

    sc.assert_probability(verdicts["error"], equals=bayes_risk(rates, prior))
    sc.assert_always(verdicts.map(picks_likelier_class))


@sc.false_claim(
    "If words xⱼ are independent given the class y, and their true rates are known, choosing the "
    "class with the larger Πp(xⱼ | y) has the least possible error.",
    domain="3 to 5 words with rates from 0.3 to 0.7, and a prior from 0.02 to 0.05",
    twin_of=test_naive_bayes_optimal_if_independent,
)
@given(
    prior=span(0.02, 0.05, first=0.03),
    rates=word_rates(0.3, 0.7).map(lambda rates: [(0.4, 0.6), *rates]),
)
def test_naive_bayes_needs_no_prior(rates, prior):
    """In Bayes' rule p(x) and the prior p(y) both look like mere scale factors, and dropping p(x)
    does no harm. But the prior differs between the classes. Without it the rule chooses a rare
    class far too often.
    """
    error = spam_filter(rates=rates, prior=prior, assumed_prior=0.5)["error"]
    sc.assert_probability(error, equals=bayes_risk(rates, prior))


def laplace_log_loss(rate, m):
    """The mean of −ln p̂ on a fresh coin with this rate, if p̂ is (count + 1)/(m + 2)."""
    count = np.arange(m + 1)
    p = (count + 1) / (m + 2)
    return -stats.binom.pmf(count, m, rate) @ (rate * np.log(p) + (1 - rate) * np.log(1 - p))


def trained_log_loss(rates, prior, n):
    """The mean of −ln p̂(x, y): a term for the class, and one for each word given the class."""
    loss = laplace_log_loss(prior, n)
    for p_y, theta in zip([1 - prior, prior], np.transpose(rates), strict=True):
        for m, chance in enumerate(stats.binom.pmf(np.arange(n + 1), n, p_y)):
            loss += p_y * chance * sum(laplace_log_loss(rate, m) for rate in theta)
    return loss


@sc.claim(
    "Train naive Bayes on n messages, estimating the prior and each rate as (count + 1)/(total + "
    "2). If its B words are independent given the class, its mean log loss −ln p̂(x, y) on a "
    "fresh message is within (2B + 1)/(n + 1) of the true model's.",
    domain="n from 1 to 12 and 2 to 4 words, with the prior and each rate from 0.1 to 0.9. The "
    "exact mean is compared with the bound, and confirmed by simulation",
    part_of=test_naive_bayes_optimal_if_independent,
    cases=FEW_CASES,
)
@given(n=span(1, 12, first=5), prior=span(0.1, 0.9, first=0.3), rates=word_rates(0.1, 0.9))
def test_naive_bayes_learns_from_counts(n, prior, rates):
    """The loss is a sum of one term for the class and one for each word. A rate estimated from m
    messages costs at most 1/(m + 1) more than the true one. Averaging over the size of each class
    leaves at most 1/(n + 1) for each of the 2B + 1 estimates. A full table would need 2^{B+1} − 1.
    """
    loss = trained_log_loss(rates, prior, n)
    entropy = stats.entropy(joint_table(rates, prior).ravel())
    assert entropy <= loss <= entropy + (2 * len(rates) + 1) / (n + 1)
    sc.assert_mean(trained_filter(rates=rates, prior=prior, n=n)["test log loss"], equals=loss)


@sc.false_claim(
    "Train naive Bayes on n messages, estimating the prior and each rate as (count + 1)/(total + "
    "2). If its B words are independent given the class, its mean log loss −ln p̂(x, y) on a "
    "fresh message is within 1/(n + 1) of the true model's.",
    domain="B from 6 to 8, n from 4 to 8, equally likely classes, and words that each agree with "
    "the class with a probability a from 0.7 to 0.9",
    twin_of=test_naive_bayes_learns_from_counts,
)
@given(B=span(6, 8, first=6), n=span(4, 8, first=5), a=span(0.7, 0.9, first=0.8))
def test_extra_words_are_learned_for_free(B, n, a):
    """One smoothed rate costs at most 1/(n + 1), and every message informs all the rates at once,
    so more words seem to cost nothing. But each of the 2B + 1 estimates has its own error, and
    their costs add up.
    """
    rates = [(1 - a, a)] * B
    entropy = np.log(2) + B * stats.entropy([a, 1 - a])
    loss = trained_filter(rates=rates, prior=0.5, n=n)["test log loss"]
    sc.assert_mean(loss, at_most=entropy + 1 / (n + 1))


def three_words(a):
    """The rates of three words that each agree with the class with probability a."""
    return [(1 - a, a)] * 3


def trained_error(a, n):
    error = trained_filter(rates=three_words(a), prior=0.5, n=n)["test error"]
    return error.named(f"test error after {n} messages")


@sc.claim(
    "Two classes are equally likely, and three words each agree with the class independently with "
    "a probability a from 0.75 to 0.85. Naive Bayes trained from smoothed counts has a mean test "
    "error over 0.05 above the least possible after 2 messages, and within 0.03 of it after 60.",
    domain="a from 0.75 to 0.85, with Laplace smoothing",
    tags=["illustration"],
    part_of=test_naive_bayes_optimal_if_independent,
    cases=FEW_CASES,
)
@given(a=span(0.75, 0.85, first=0.8))
def test_trained_naive_bayes_nears_bayes_risk(a):
    """The best rule is a majority vote of the words. The counts need only be good enough to put
    each of the 8 messages on the right side, so the error converges much faster than the rates do.
    """
    best = bayes_risk(three_words(a), 0.5)
    sc.assert_probability(trained_error(a, 2), above=best + 0.05)
    sc.assert_probability(trained_error(a, 60), below=best + 0.03, resolution=0.008)


@sc.false_claim(
    "If words are independent given the class, naive Bayes trained from smoothed counts on n "
    "messages has the least possible test error.",
    domain="n from 2 to 6, equally likely classes, and three words that each agree with the class "
    "with a probability a from 0.75 to 0.85",
    twin_of=test_trained_naive_bayes_nears_bayes_risk,
)
@given(n=span(2, 6, first=4), a=span(0.75, 0.85, first=0.8))
def test_trained_naive_bayes_is_optimal(n, a):
    """The model's one assumption holds, and with the true rates it is the best rule. But the rates
    are estimated, and a few messages can make a word point the wrong way.
    """
    sc.assert_probability(trained_error(a, n), equals=bayes_risk(three_words(a), 0.5))


@sc.claim(
    "Given r copies of a feature that matches a fair label with probability a > ½, naive Bayes "
    "with the true rates has accuracy a, but gives the class that it chooses probability aʳ/(aʳ + "
    "(1−a)ʳ).",
    domain="a from 0.51 to 0.99 and r from 1 to 10",
    source=NAIVE_BAYES,
)
@given(r=span(1, 10, first=3), a=span(0.51, 0.99, first=0.7))
def test_naive_bayes_double_counts(a, r):
    """Confidence is the probability that the model gives to the class it chooses. The copies add no
    information, but the model takes each as fresh evidence and multiplies the odds by a/(1−a)
    again. The choice stays the same; only the confidence inflates.
    """
    verdicts = copied_features(accuracies=(a,), copies=(r,))
    confidence = a**r / (a**r + (1 - a) ** r)
    sc.assert_mean(verdicts["confidence"], equals=confidence, bounds=(0, 1), resolution=0.01)
    sc.assert_probability(verdicts["accuracy"], equals=a)
    sc.assert_always(abs(verdicts["confidence"] - confidence) < 1e-12)


@sc.false_claim(
    "Given r copies of a feature that matches a fair label with probability a > ½, naive Bayes "
    "with the true rates gives the class that it chooses a mean probability equal to its "
    "accuracy.",
    domain="a from 0.6 to 0.9 and r from 2 to 10",
    twin_of=test_naive_bayes_double_counts,
)
@given(r=span(2, 10, first=3), a=span(0.6, 0.9, first=0.7))
def test_naive_bayes_stays_calibrated(a, r):
    """The confidence comes from Bayes' rule, so it looks like a true probability. It is one only if
    the model is right, and copies are not independent given the class. Each copy raises the
    confidence and leaves the accuracy where it was.
    """
    verdicts = copied_features(accuracies=(a,), copies=(r,))
    sc.assert_mean(verdicts["confidence"], equals=verdicts["accuracy"], bounds=(0, 1))


two_features = {"a": span(0.75, 0.85, first=0.8), "b": span(0.62, 0.68, first=0.65)}


def accuracy_with_copies(a, b, r):
    return copied_features(accuracies=(a, b), copies=(1, r))["accuracy"]


@sc.claim(
    "Two features independently match a fair label with probabilities a > b > ½. Given the first "
    "and r copies of the second, naive Bayes with the true rates has accuracy a while (b/(1−b))ʳ "
    "is below a/(1−a), and only b once it is above.",
    domain="a from 0.75 to 0.85, b from 0.62 to 0.68 and r from 1 to 8",
    part_of=test_naive_bayes_double_counts,
)
@given(r=span(1, 8, first=4), **two_features)
@example(r=1, a=0.8, b=0.65)
def test_dependence_costs_accuracy(r, a, b):
    """When the features disagree, the best rule follows the first, whatever r is. Naive Bayes
    counts each copy as a fresh vote, so enough copies of the weaker feature outvote the stronger.
    """
    lead = logit(a) - r * logit(b)
    assume(abs(lead) > 1e-9)
    sc.assert_probability(accuracy_with_copies(a, b, r), equals=a if lead > 0 else b)


@sc.false_claim(
    "Repeating one of its features changes the confidence of naive Bayes with the true rates, but "
    "not its accuracy.",
    domain="two features that match a fair label with probabilities a from 0.75 to 0.85 and b "
    "from 0.62 to 0.68, with r = 4 to 8 copies of the second",
    twin_of=test_dependence_costs_accuracy,
)
@given(r=span(4, 8, first=5), **two_features)
def test_dependence_costs_only_confidence(r, a, b):
    """That is so when the repeated feature is the only one, and naive Bayes is known to classify
    well with poor probabilities. But beside other features the copies gain weight, and overrule
    better evidence.
    """
    sc.assert_probability(accuracy_with_copies(a, b, r), equals=a)


# These ranges keep the chance of a zero count from being too rare, or too sure, to measure.
small_classes = {
    "theta": st.lists(span(0.15, 0.45, first=0.3), min_size=2, max_size=3),
    "m": span(1, 8, first=4),
}


@sc.claim(
    "After training on m messages whose words appear independently at rates θⱼ, a message with "
    "every word gets likelihood 0 with probability 1 − Π(1 − (1−θⱼ)ᵐ) if rates are estimated as "
    "count/m, and never if as (count + 1)/(m + 2).",
    domain="one class, 2 or 3 words with rates from 0.15 to 0.45, and m from 1 to 8",
    source=NAIVE_BAYES,
)
@given(**small_classes)
def test_smoothing_removes_zero_counts(theta, m):
    """Word j goes unseen with probability (1−θⱼ)ᵐ, and one zero wipes out the product. Laplace
    smoothing keeps each factor at 1/(m + 2) or more, and moves its mean to (mθⱼ + 1)/(m + 2).
    """
    likelihood = likelihood_of_all_words(theta=theta, m=m)
    all_seen = math.prod(1 - (1 - rate) ** m for rate in theta)
    wiped_out = np.equal(likelihood["unsmoothed"], 0).named("unsmoothed likelihood is 0")
    sc.assert_probability(wiped_out, equals=1 - all_seen)
    sc.assert_always(likelihood["smoothed"] > 0)
    mean = math.prod((m * rate + 1) / (m + 2) for rate in theta)
    sc.assert_mean(likelihood["smoothed"].named("smoothed likelihood"), equals=mean, bounds=(0, 1))


@sc.claim(
    "A table of m independent patterns of B fair bits lacks the next one drawn with probability "
    "(1 − 2^{−B})ᵐ.",
    domain="B from 2 to 8 and m from 1 to 16",
    source=NAIVE_BAYES,
    part_of=test_smoothing_removes_zero_counts,
)
@given(bits=span(2, 8, first=3), m=span(1, 16, first=5))
def test_full_table_misses_new_patterns(bits, m):
    """Each stored pattern matches with probability 2^{−B}. Without the independence assumption, the
    data needed to avoid zero counts double with every word.
    """
    missing = full_table_misses(bits=bits, m=m).named("the pattern is missing")
    sc.assert_probability(missing, equals=(1 - 2**-bits) ** m)


@sc.false_claim(
    "If every word has a positive rate in a class, naive Bayes with rates estimated as count/m "
    "from m messages gives every message a positive likelihood in that class.",
    domain="2 or 3 words with rates from 0.15 to 0.45, and m from 1 to 8",
    twin_of=test_smoothing_removes_zero_counts,
)
@given(**small_classes)
def test_unsmoothed_likelihood_is_never_zero(theta, m):
    """A product of positive rates is positive, but the model multiplies estimates, not true rates.
    A word that happens to be absent from the training messages gets the estimate 0, and so does the
    whole product.
    """
    positive = likelihood_of_all_words(theta=theta, m=m)["unsmoothed"] > 0
    sc.assert_probability(positive.named("the likelihood is positive"), equals=1)


def log_odds(message):
    """ln of class 1's product over class 0's. Taken as a product of ratios, it stays in range."""
    return np.log((message["theta"][:, 1] / message["theta"][:, 0]).prod(axis=1))


@sc.claim(
    "In float64, a product of 1,075 or more factors in [0.05, 0.5] is always 0, while the sum of "
    "their logs is finite and, near-ties apart, ranks two classes correctly.",
    domain="1,075 to 1,500 factors a class, uniform on [0.05, 0.5]. The two sums must give the "
    "log odds to within 10⁻⁸",
    source=NAIVE_BAYES,
    cases={"quick": 2, "default": 6, "nightly": 20},  # Thousands of factors a replication.
)
@given(words=st.integers(1075, 1500))
def test_log_probabilities_avoid_underflow(words):
    """The product is at most 2⁻¹⁰⁷⁵, half the smallest positive float64, and rounds to 0. Each log
    lies between −3 and 0, so their sum stays well within range.
    """

    def only_logs_survive(message):
        ham, spam = message["log"].T
        return (message["product"] == 0).all(axis=1) & (abs(spam - ham - log_odds(message)) < 1e-8)

    survive = (
        long_message(words=words).map(only_logs_survive).named("only the logs rank the classes")
    )
    sc.assert_always(survive, resolution=0.01)


@sc.false_claim(
    "In float64, comparing two classes by their products of 1,075 or more word rates in [0.05, "
    "0.5] ranks them correctly, near-ties apart.",
    domain="1,075 to 1,500 rates a class, uniform on [0.05, 0.5]",
    twin_of=test_log_probabilities_avoid_underflow,
)
@given(words=st.integers(1075, 1500))
def test_raw_products_rank_classes(words):
    """The log is increasing, so in exact arithmetic products and sums of logs give the same
    ranking. In float64 both products round to 0, and the tie says nothing about which was larger.
    """

    def ranks_correctly(message):
        ham, spam = message["product"].T
        return (spam > ham) == (log_odds(message) > 0)

    ranked = long_message(words=words).map(ranks_correctly).named("ranked correctly")
    sc.assert_probability(ranked, equals=1, resolution=0.01)


@sc.figure(of=test_log_probabilities_avoid_underflow)
def draw_ranking_against_length(ax):
    """The share of 100 messages whose two classes are ranked correctly, with word rates uniform on
    [0.05, 0.5]. Products already round to 0 at about 520 words, and a tie is right only by luck.
    """
    lengths = [100, 300, 450, 500, 520, 540, 600, 800, 1075]
    messages = [long_message(words=words).sample(100) for words in lengths]
    for name, label, style in [("log", "sums of logs", "o-"), ("product", "products", "s--")]:
        right = [(m[name][:, 1] > m[name][:, 0]) == (log_odds(m) > 0) for m in messages]
        ax.plot(lengths, np.mean(right, axis=1), style, label=label)
    ax.set(xlabel="words in the message", ylabel="share ranked correctly", ylim=(0, 1.05))
    ax.legend()
