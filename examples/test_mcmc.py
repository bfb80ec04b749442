"""Does my MCMC sampler have the right target?

A Poisson rate has a Gamma(2, 1) prior, and there is one count. The sampler walks on the log of the
rate, so its density needs a Jacobian. Each replication has its own data and its own chain.
"""

import numpy as np

import statclaims as sc

DRAWS, THINNING, BURN_IN = 9, 25, 50


def metropolis(rng, rate, count, *, steps, jacobian):
    """Where chains that start at `rate` are after so many steps."""

    def log_density(u):
        return (count + 1) * u - 2 * np.exp(u) + (u if jacobian else 0)

    u = np.log(rate)
    here = log_density(u)
    for _ in range(steps):
        proposal = u + rng.normal(0, 1.2, len(u))
        there = log_density(proposal)
        accept = rng.exponential(size=len(u)) > here - there
        u, here = np.where(accept, proposal, u), np.where(accept, there, here)
    return np.exp(u)


@sc.simulator
def from_the_truth(rng, reps, *, jacobian=True):
    """The true rate is a draw from the posterior, so a right chain needs no burn-in."""
    rate = rng.gamma(2, size=reps)
    count = rng.poisson(rate)
    end = metropolis(rng, rate, count, steps=10, jacobian=jacobian)
    return {
        "start": np.column_stack([rate, count]),
        "end": np.column_stack([end, count]),
        "moved": ~np.isclose(end, rate),
    }


@sc.claim("A short chain from the true rate keeps the joint law of the rate and the data.")
def test_short_chains():
    chain = from_the_truth()
    sc.assert_distribution(chain["end"], chain["start"])
    # A chain that never moved would pass that too.
    sc.assert_probability(chain["moved"], at_least=0.9)


@sc.false_claim("So it does without the Jacobian.", twin_of=test_short_chains)
def test_short_chains_without_the_jacobian():
    chain = from_the_truth(jacobian=False)
    sc.assert_distribution(chain["end"], chain["start"])


@sc.simulator
def rank(rng, reps, *, jacobian=True):
    """How many thinned draws lie below the true rate, for a chain that starts at 1."""
    rate = rng.gamma(2, size=reps)
    count, below = rng.poisson(rate), np.zeros(reps, int)
    draw = metropolis(rng, np.ones(reps), count, steps=BURN_IN, jacobian=jacobian)
    for _ in range(DRAWS):
        draw = metropolis(rng, draw, count, steps=THINNING, jacobian=jacobian)
        below += draw < rate
    return below


@sc.claim("The true rate's rank among the chain's draws is uniform.")
def test_ranks():
    sc.assert_frequencies(rank(), range(DRAWS + 1))


@sc.false_claim("So it is without the Jacobian.", twin_of=test_ranks)
def test_ranks_without_the_jacobian():
    sc.assert_frequencies(rank(jacobian=False), range(DRAWS + 1))


@sc.figure(of=test_ranks)
def rank_histogram(ax):
    """Without the Jacobian the draws are too low, so the true rate ranks too high."""
    ranks = [rank(jacobian=jacobian).sample(4000) for jacobian in (True, False)]
    ax.hist(ranks, np.arange(DRAWS + 2) - 0.5, density=True, label=["with Jacobian", "without"])
    ax.axhline(1 / (DRAWS + 1), color="black", linewidth=1)
    ax.set(xlabel="rank of the true rate", ylabel="share of chains")
    ax.legend()
