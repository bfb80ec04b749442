"""`assert_distribution`: joint laws, empty cells, approximate laws and stochastic order."""

import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from tests.harness.support import evidence_of, normal, rows, verdict_of
from tests.harness.test_frequencies import bucket, shuffle

verdict = lambda *args, **kwargs: verdict_of(sc.assert_distribution, *args, **kwargs)  # noqa: E731


@pytest.fixture
def quick():
    with sc.settings(profile="quick"):
        yield


@sc.simulator
def correlated(rng, reps, *, rho, method="cholesky"):
    return rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], reps, method=method)


@sc.simulator
def normals(rng, reps, *, d):
    return rng.normal(size=(reps, d))


def test_two_samplers_of_correlated_normals_agree():
    held = sc.assert_distribution(correlated(rho=0.9), correlated(rho=0.9, method="svd"))
    assert held.note.startswith("Compared jointly, along 2 components, 2 sums and differences")
    assert (held.resolution, held.interval[0]) == (0.01, 0)
    with pytest.raises(sc.Refuted, match=r"departs at P\(X\[\d\] [-+] [\d.*]*X\[\d\] <") as failure:
        sc.assert_distribution(correlated(rho=0.9), correlated(rho=-0.9, method="svd"))
    assert failure.value.evidence.interval[0] > 0


def test_margins_alone_are_compared_where_there_is_no_joint_claim(quick):
    for reference, more in [
        (correlated(rho=-0.9), {"joint": False}),
        (stats.multivariate_normal([0, 0]), {"joint": False}),
        (stats.norm(), {}),
        (normal(), {}),
    ]:
        held = sc.assert_distribution(correlated(rho=0.9), reference, **more)
        assert held.note == "Only the margins were compared, one by one."
        assert held.estimate.shape == (2,)


def _one_pair(rng, reps):
    x = rng.normal(size=(reps, 60))
    x[:, 41] = 0.6 * x[:, 17] + 0.8 * x[:, 41]
    return x


def _same_size(rng, reps):
    x = rng.normal(size=(reps, 12))
    x[:, 9] = x[:, 2] * np.sign(x[:, 9])
    return x


def _signs_multiply_to_one(rng, reps):
    x = rng.normal(size=(reps, 3))
    x[:, 2] *= np.sign(x.prod(axis=1))
    return x


def _on_a_plane(rng, reps):
    x, sign = rng.normal(size=(reps, 40)), (-1) ** (np.arange(40) // 3)
    return (x - np.outer(x @ sign, sign) / 40) * (40 / 39) ** 0.5


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("draw", [_one_pair, _same_size, _signs_multiply_to_one, _on_a_plane])
def test_dependence_behind_normal_margins_is_refuted(draw, known, quick):
    d = rows(draw).sample(1).shape[1]
    reference = stats.multivariate_normal(np.zeros(d)) if known else normals(d=d)
    assert verdict(rows(draw), reference) == "refuted"


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * [1e-9, 1e9] + [1e-6, -1e12],
        lambda x: np.tan(np.pi * (stats.norm.cdf(x) - 0.5)),
        lambda x: np.where(x > 1, np.inf, x),
        lambda x: x > 1,
        lambda x: np.round(x, 1),
        lambda x: (x + 100).astype(np.float16),
        lambda x: x[:, 0] + 1j * x[:, 1],
        lambda x: np.stack([x, np.ones_like(x)], axis=1),
    ],
    ids=["scales", "Cauchy", "infinite", "events", "ties", "float16", "complex", "constants"],
)
def test_joint_laws_of_any_rows(change, quick):
    sim = correlated(rho=0.7).map(change)
    sc.assert_distribution(sim, correlated(rho=0.7, method="svd").map(change))
    wrong = correlated(rho=-0.7).map(change)
    assert verdict(sim, wrong) != "holds"
    assert verdict(sim, wrong, resolution=0.03) == "refuted"


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("d", [2, 4])
def test_rounding_in_a_sum_that_is_constant_refutes_nothing(d, dtype, quick):
    def shares(rng, reps):
        x = rng.gamma(2, size=(reps, d)).astype(dtype)
        return x / x.sum(axis=1, keepdims=True)

    sc.assert_distribution(rows(shares), stats.dirichlet([2] * d))
    assert verdict(rows(shares), stats.dirichlet([2.5] * d)) == "refuted"


def test_a_singular_normal_law_is_flat_but_for_rounding(quick):
    centred = normals(d=4).map(lambda x: (x - x[:, [0, 2, 3]].mean(axis=1)[:, None]) * [1, 0, 1, 1])
    cov = (np.eye(4) - 1 / 3) * np.outer(*[[1, 0, 1, 1]] * 2)
    sc.assert_distribution(centred, stats.multivariate_normal(cov=cov, allow_singular=True))
    by_numpy = rows(lambda rng, reps: rng.multivariate_normal(np.zeros(3), np.eye(3) - 1 / 3, reps))
    sc.assert_distribution(centred.map(lambda x: x[:, [0, 2, 3]]), by_numpy)


COV = np.array([[2, 1], [1, 3]])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (stats.multivariate_normal([1, 2], COV), stats.multivariate_normal([1, 2], [2, 3])),
        (stats.multivariate_t([1, 2], COV, df=2), stats.multivariate_t([1, 2], [2, 3], df=2)),
        (
            stats.multivariate_normal([0, 0], np.ones((2, 2)), allow_singular=True),
            stats.multivariate_normal([0, 0], [[1, 0.999], [0.999, 1]]),
        ),
        (stats.multinomial(6, [0.5, 0.3, 0.2]), stats.multivariate_hypergeom([10, 6, 4], 6)),
        (stats.wishart(4, COV), stats.wishart(5, COV * 0.8)),
        (stats.uniform_direction(3), stats.vonmises_fisher([1, 0, 0], 0.3)),
        (stats.ortho_group(2), stats.special_ortho_group(2)),
    ],
    ids=["normal", "t", "singular", "multinomial", "Wishart", "sphere", "rotations"],
)
def test_multivariate_laws_of_scipy(right, wrong):
    sim = rows(lambda rng, reps: right.rvs(size=reps + 1, random_state=rng)[1:])
    sc.assert_distribution(sim, right, resolution=0.06)
    assert verdict(sim, wrong) == "refuted"


def test_a_shuffle_of_even_permutations_differs_from_a_uniform_one(quick):
    with pytest.raises(sc.Refuted, match=r"departs at P\(X = \(\d, "):
        sc.assert_distribution(shuffle(n=8, even_only=True), shuffle(n=8))
    sc.assert_distribution(shuffle(n=8), rows(lambda rng, reps: rng.random((reps, 8)).argsort()))


@pytest.mark.parametrize("size", [4096, 2**20, 2**32, 2**62])
@pytest.mark.parametrize("simulated", [False, True])
def test_empty_cells(size, simulated, quick):
    reference = bucket(size=size) if simulated else stats.randint(0, size)
    sc.assert_distribution(bucket(size=size), reference)
    for stride in (2, 3, 5):
        assert verdict(bucket(size=size, stride=stride), reference) == "refuted"


def test_empty_cells_take_no_more_rows_than_for_frequencies():
    sim = bucket(size=4096, stride=2)
    found = evidence_of(sc.assert_distribution, sim, stats.randint(0, 4096))
    assert "values never came up" in found.note
    assert found.interval[0] > 0
    assert found.reps <= evidence_of(sc.assert_frequencies, sim, range(4096)).reps


@pytest.mark.parametrize("dtype", [int, float, np.float32])
@pytest.mark.parametrize(
    "law",
    [stats.poisson(1e6), stats.geom(1e-4), stats.binom([10**5, 10**6], 0.4), stats.nbinom(3, 1e-3)],
    ids=lambda law: law.dist.name,
)
def test_empty_cells_of_other_laws(law, dtype, quick):
    shape = np.shape(law.mean())
    sim = rows(lambda rng, reps: law.rvs((reps, *shape), random_state=rng).astype(dtype))
    sc.assert_distribution(sim, law)
    assert verdict(sim.map(lambda x: x + x % 2), law) == "refuted"


def test_cells_that_a_narrow_dtype_leaves_empty_are_undecided(quick):
    assert verdict(bucket(size=2**30).map(np.float32), stats.randint(0, 2**30)) == "undecided"


def test_a_rare_atom_between_whole_numbers(quick):
    law = stats.rv_discrete(values=([0, 0.75, 1, 2, 3], [0.3, 5e-4, 0.2995, 0.2, 0.2]))
    sc.assert_distribution(rows(lambda rng, reps: rng.choice(law.xk, reps, p=law.pk)), law)


@sc.simulator
def exponential_mle(rng, reps, *, n):
    """The estimate of a rate of 1, standardised."""
    return n**0.5 * (n / rng.gamma(n, size=reps) - 1)


def test_the_exponential_mle_is_nearly_normal():
    held = sc.assert_distribution(exponential_mle(n=500), stats.norm(), within=0.02)
    assert "at most 0.02" in repr(held)
    refuted = evidence_of(sc.assert_distribution, exponential_mle(n=10), stats.norm(), within=0.02)
    t = np.linspace(-3, 5, 1000)
    gap = abs(stats.gamma.sf(10 / (1 + t / 10**0.5), 10) - stats.norm.cdf(t)).max()
    assert refuted.verdict == "refuted"
    assert 0.02 < refuted.interval[0] <= gap <= refuted.interval[1]


@pytest.mark.parametrize("reference", [stats.norm(), normal()])
def test_within_allows_that_gap_and_no_more(reference, quick):
    gap = 2 * stats.norm.cdf(0.25) - 1
    held = sc.assert_distribution(normal(mu=0.5), reference, within=gap)
    assert held.interval[0] <= gap <= held.interval[1]
    assert verdict(normal(mu=0.5), reference, within=gap - held.resolution) == "refuted"


def test_within_allows_values_outside_the_support(quick):
    sc.assert_distribution(normal(mu=100, sigma=10), stats.poisson(100), within=0.05)


def test_within_a_joint_law(quick):
    independent = stats.multivariate_normal([0, 0])
    sc.assert_distribution(correlated(rho=0.1), independent, within=0.03)
    assert verdict(correlated(rho=0.5), independent, within=0.03) == "refuted"


def test_a_small_gap_is_never_allowed_at_a_coarser_resolution(quick):
    assert sc.assert_distribution(normal(), stats.norm(), within=0.02).resolution == 0.01
    with sc.settings(budget=2000):
        assert verdict(normal(mu=0.1), stats.norm(), within=0.02) != "holds"
        assert sc.assert_distribution(normal(), stats.norm(), within=0.1).resolution <= 0.1


@sc.simulator
def binomial_p_value(rng, reps, *, n, mid=False):
    k = np.arange(n + 1)
    p = stats.binom.sf(k - 1, n, 0.3) - mid * stats.binom.pmf(k, n, 0.3) / 2
    return p[rng.binomial(n, 0.3, reps)]


def test_an_exact_binomial_p_value_is_valid():
    held = sc.assert_distribution(binomial_p_value(n=20), at_least=stats.uniform())
    assert held.quantity == (
        "largest excess of the CDF of binomial_p_value(n=20) over that of uniform()"
    )
    assert verdict(binomial_p_value(n=20, mid=True), at_least=stats.uniform()) == "refuted"
    assert verdict(binomial_p_value(n=20), at_most=stats.uniform()) == "refuted"


@pytest.mark.parametrize("reference", [stats.norm(), normal()])
@pytest.mark.parametrize(
    ("sim", "verdicts"),
    [
        (normal(mu=0.1), ["holds", "refuted"]),
        (normal(mu=-0.1), ["refuted", "holds"]),
        (normal(), ["holds", "holds"]),
        (normal(sigma=1.2), ["refuted", "refuted"]),
        (normal().map(np.ceil), ["holds", "refuted"]),
    ],
)
def test_stochastic_order(sim, verdicts, reference, quick):
    assert [verdict(sim, at_least=reference), verdict(sim, at_most=reference)] == verdicts


def test_an_order_is_refuted_only_by_values_past_its_own_end_of_the_support(quick):
    wider = rows(lambda rng, reps: rng.uniform(0, 2, reps))
    sc.assert_distribution(wider, at_least=stats.uniform())
    sc.assert_distribution(wider.map(lambda x: x + 0.5), at_least=stats.bernoulli(0.5))
    with pytest.raises(sc.Refuted, match="outside the reference's support"):
        sc.assert_distribution(wider, at_most=stats.uniform())


Z = stats.Normal()
TRANSFORMED = {
    "truncate": (lambda: stats.truncate(Z, lb=0), lambda z: abs(z[:, 0])),
    "exp": (lambda: stats.exp(Z), lambda z: np.exp(z[:, 0])),
    "abs": (lambda: stats.abs(Z), lambda z: abs(z[:, 0])),
    "order statistic": (lambda: stats.order_statistic(Z, r=3, n=3), lambda z: z.max(axis=1)),
    "mixture": (
        lambda: stats.Mixture([Z, stats.Normal(mu=3)]),
        lambda z: z[:, 0] + 3 * (z[:, 1] > 0),
    ),
}


@pytest.mark.parametrize("name", TRANSFORMED)
def test_scipys_transformed_laws(name, quick, monkeypatch):
    domain = Z._variable.domain  # stats.abs changes it for good, which workers take for a patch
    monkeypatch.setattr(domain, "inclusive", domain.inclusive)
    law, transform = TRANSFORMED[name]
    sc.assert_distribution(normals(d=3).map(transform), law())
    assert verdict(normals(d=3).map(lambda z: 1.3 * transform(z)), law()) == "refuted"


@pytest.mark.parametrize(
    "reference", [stats.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]]), correlated(rho=0.9)]
)
def test_a_joint_law_under_a_budget(reference):
    with sc.settings(budget=4000):
        held = sc.assert_distribution(correlated(rho=0.9), reference)
        assert held.reps <= 4000
        assert 0.04 < held.resolution <= 0.25
        assert verdict(correlated(rho=-0.9), reference) == "refuted"


def test_workers_give_the_same_evidence(eager_workers, said, quick):
    def checks():
        return [
            sc.assert_distribution(normals(d=2), stats.multivariate_normal([0, 0])),
            sc.assert_distribution(bucket(size=50), stats.randint(0, 50)),
            evidence_of(sc.assert_distribution, shuffle(n=3), stats.multinomial(3, [1 / 3] * 3)),
            sc.assert_distribution(shuffle(n=3), shuffle(n=3)),
        ]

    alone = checks()
    with sc.settings(n_jobs=2):
        assert checks() == alone
    assert not said()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of"),
        ({"reference": Z, "at_least": Z}, "exactly one of"),
        ({"at_least": 0}, "must be a SciPy distribution"),
        ({"reference": {"a": 1}}, "use assert_frequencies"),
        ({"reference": stats.multivariate_normal}, "with its parameters"),
        ({"reference": Z, "within": -0.1}, "from 0 to below 1"),
        ({"reference": Z, "within": [0.1, 0.2]}, "one number"),
        ({"reference": Z, "joint": "no"}, "True or False"),
        ({"reference": stats.multivariate_normal([0, 0, 0])}, "one dimension for each"),
        ({"reference": stats.wishart(3, np.eye(2))}, "one dimension for each"),
        ({"reference": stats.dirichlet_multinomial([1, 2], 3)}, "Write a simulator"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.assert_distribution(normals(d=2), **arguments)


def test_too_many_components_for_a_joint_law():
    with pytest.raises(sc.UsageError, match="joint=False"):
        sc.assert_distribution(normals(d=1001), normals(d=1001), resolution=0.3)
