"""14. Graphical models"""

import itertools

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from claims.domains import span
from claims.drawing import points_over_curve
from simulators.graphical_models import (
    denoised_image,
    filter_and_enumeration,
    filter_scores,
    gibbs_chain,
    messages_and_enumeration,
    partial_t_statistics,
    ring_loopy_correlation,
    ring_neighbours_agree,
    spurious_edge,
    two_causes,
    two_state_chain,
)
from simulators.methods.graph_algorithms import bayes_ball

BAYES_BALL = "CS195-5: Review: the Bayes Ball algorithm"
COVERED = "CS195-5: What have we covered?"
NOT_COVERED = "CS195-5: What have we not covered?"
STRUCTURE = "CS195-5: Structure learning"

LECTURE_GRAPH = (("A", ""), ("B", ""), ("C", "AB"), ("E", "BC"), ("D", "CE"))
FACTORISES = "If a distribution factorises as p(A)p(B)p(C | A, B)p(E | B, C)p(D | C, E), then"

# For domains with few distinct cases, or where one case makes many assertions.
FEW_CASES = {"quick": 2, "default": 5, "nightly": 15}

# Two exact methods are compared on each replication, and a faulty one differs in most of them.
PER_MODEL = 0.01


@st.composite
def queries(draw):
    """A graph on three to five nodes, and observed nodes that leave at least one pair."""
    nodes = "ABCDE"[: draw(st.integers(3, 5))]
    graph = tuple(
        (node, "".join(parent for parent in nodes[:i] if draw(st.booleans())))
        for i, node in enumerate(nodes)
    )
    observed = draw(st.lists(st.sampled_from(nodes), max_size=len(nodes) - 2, unique=True))
    return graph, "".join(sorted(observed))


@st.composite
def trees(draw):
    """The edges of a tree on three to seven nodes, each joined to an earlier one."""
    nodes = draw(span(3, 7, first=4))
    return tuple((i - draw(st.integers(1, i)), i) for i in range(1, nodes))


def assert_matches_enumeration(sim, method):
    sc.assert_always(abs(sim[method] - sim["enumeration"]) < 1e-9, resolution=PER_MODEL)


def t_statistic(pair, observed, t):
    condition = f" given {' and '.join(observed)}" if observed else ""
    return t[pair].named(f"t statistic of {' and '.join(pair)}{condition}")


@sc.claim(
    f"{FACTORISES} A is independent of B, A is independent of E given B and C, and D is "
    "independent of A and of B given C and E.",
    domain="linear-Gaussian models with N(0, 1) weights and noise, and samples of n = 6 to 12",
    source=["CS195-5: Review: directed graphical models", BAYES_BALL],
    cases={"quick": 1, "default": 3, "nightly": 8},  # Four distributions a case, and only n varies.
)
@given(n=st.integers(6, 12))
def test_bayes_ball_predicts_independence(n):
    """In each case every path is blocked, so Bayes ball cannot get through. In a linear-Gaussian
    model independence means zero partial correlation. Its value r in a sample of n then makes
    r√(ν/(1 − r²)) a t variable, with ν = n − 2 − the number of observed nodes.
    """
    for observed, pairs in {"": ["AB"], "BC": ["AE"], "CE": ["AD", "BD"]}.items():
        t = partial_t_statistics(graph=LECTURE_GRAPH, observed=observed, n=n)
        for a, b in pairs:
            assert b not in bayes_ball(LECTURE_GRAPH, a, observed)
            sc.assert_distribution(t_statistic(a + b, observed, t), stats.t(n - 2 - len(observed)))


@sc.claim(
    "In a linear-Gaussian network with independent N(0, 1) weights, the t test of zero partial "
    "correlation rejects at just its level for the pairs that Bayes ball separates, and more "
    "often for all the others.",
    domain="directed acyclic graphs on 3 to 5 nodes, any observed nodes that leave a pair, and "
    "level 0.2. Connected pairs get 300 draws, and separated pairs 4 more than the number of "
    "observed nodes",
    source=BAYES_BALL,
    part_of=test_bayes_ball_predicts_independence,
    cases={"quick": 3, "default": 12, "nightly": 60},  # Up to ten pairs a case.
)
@given(query=queries())
@example(query=((("A", ""), ("B", ""), ("C", "AB"), ("D", "C")), "D"))
@example(query=((("A", ""), ("B", "A"), ("C", "B"), ("D", "B"), ("E", "AC")), "B"))
def test_bayes_ball_answers_any_query(query):
    """If the ball cannot get from one node to another, they are independent whatever the weights.
    If it can, they are dependent for almost all weights, which a large sample reveals.
    """
    graph, observed = query
    small, large = len(observed) + 4, 300
    t = {n: partial_t_statistics(graph=graph, observed=observed, n=n) for n in (small, large)}

    def rejects(pair, n):
        critical = stats.t.isf(0.1, n - 2 - len(observed))
        return (abs(t[n][pair]) > critical).named(f"the test rejects for {' and '.join(pair)}")

    for a, b in itertools.combinations([node for node, _ in graph if node not in observed], 2):
        connected = b in bayes_ball(graph, a, observed)
        assert connected == (a in bayes_ball(graph, b, observed))
        if connected:
            sc.assert_probability(rejects(a + b, large), above=0.2)
        else:
            sc.assert_probability(rejects(a + b, small), equals=0.2)


@sc.claim(
    "If A ~ N(0, 1) and B = wA + N(0, 1), with the weight w drawn from N(0, 1), the t statistic "
    "for their correlation in n ≥ 5 points has mean square n(n − 2)/(n − 4). That is n times what "
    "it has with no edge.",
    domain="n from 14 to 20",
    source=BAYES_BALL,
    part_of=test_bayes_ball_predicts_independence,
    cases={"quick": 1, "default": 3, "nightly": 7},  # Only n varies.
)
@given(n=st.integers(14, 20))
def test_an_edge_shows_in_the_data(n):
    """Let S = Σ(Aᵢ − Ā)², which has mean n − 1. The statistic's numerator is w√S + N(0, 1),
    so it has mean square 1 + E S = n. Its denominator is the same as with no edge, when the
    statistic is a t variable with n − 2 degrees of freedom.
    """
    t = partial_t_statistics(graph=(("A", ""), ("B", "A")), observed="", n=n)
    sc.assert_mean((t["AB"] ** 2).named("t²"), equals=n * (n - 2) / (n - 4))


@sc.false_claim(
    f"{FACTORISES} A is independent of E given C.",
    domain="linear-Gaussian models with N(0, 1) weights and noise, and samples of n = 40 to 60",
    twin_of=test_bayes_ball_predicts_independence,
)
@given(n=st.integers(40, 60))
def test_observing_the_middle_node_separates(n):
    """Observing C blocks A → C → E, which looks like the only way from A to E. But C is also a
    common effect of A and B, so observing it opens A → C ← B → E.
    """
    t = partial_t_statistics(graph=LECTURE_GRAPH, observed="C", n=n)
    sc.assert_distribution(t_statistic("AE", "C", t), stats.t(n - 3))


@sc.false_claim(
    f"{FACTORISES} A is independent of B given D.",
    domain="linear-Gaussian models with N(0, 1) weights and noise, and samples of n = 30 to 50",
    twin_of=test_bayes_ball_predicts_independence,
)
@given(n=st.integers(30, 50))
def test_observing_a_descendant_keeps_independence(n):
    """The common effect C is still unobserved, so the path A → C ← B seems to stay blocked. But D
    carries news of C, and that is enough to link its causes.
    """
    t = partial_t_statistics(graph=LECTURE_GRAPH, observed="D", n=n)
    sc.assert_distribution(t_statistic("AB", "D", t), stats.t(n - 3))


def a_given_b_and_c(world):
    return world["A"].where(world["B"] & world["C"]).named("A given B and C")


@sc.claim(
    "Let A and B be independent events with probabilities a and b strictly between 0 and 1, and "
    "let C be “A or B”. Seeing C raises the probability of A to a/(a + b − ab), and seeing B as "
    "well lowers it back to a.",
    domain="a from 0.05 to 0.9 and b from 0.15 to 0.95",
    source="CS195-5: Review: inference",
)
@given(a=span(0.05, 0.9, first=0.2), b=span(0.15, 0.95, first=0.3))
def test_explaining_away(a, b):
    """A implies C, so P(A | C) = a/P(C) = a/(a + b − ab). B also implies C, so once B is known C
    adds nothing, and A is independent of B.
    """
    world = two_causes(a=a, b=b)
    sc.assert_probability(world["A"].where("C").named("A given C"), equals=a / (a + b - a * b))
    sc.assert_probability(a_given_b_and_c(world), equals=a)


@sc.false_claim(
    "Let A and B be independent events with probabilities strictly between 0 and 1, and let C be "
    "“A or B”. Then P(A | B and C) = P(A | C).",
    domain="a = P(A) from 0.2 to 0.6 and b = P(B) from 0.15 to 0.5",
    twin_of=test_explaining_away,
)
@given(a=span(0.2, 0.6, first=0.3), b=span(0.15, 0.5, first=0.3))
def test_other_cause_changes_nothing(a, b):
    """Neither cause acts on the other, so it seems that no observation could link them. But once
    the effect is seen, something must account for it. Learning that one cause is present removes
    the need for the other.
    """
    sc.assert_probability(a_given_b_and_c(two_causes(a=a, b=b)), equals=a / (a + b - a * b))


def chance_of_state_one(a, b, t):
    return a / (a + b) * (1 - (1 - a - b) ** t)


@sc.claim(
    "A two-state Markov chain with P(0 → 1) = a and P(1 → 0) = b, both strictly between 0 and 1, "
    "forgets its start geometrically fast: t steps after state 0, it is in state 1 with "
    "probability (1 − (1 − a − b)ᵗ)·a/(a + b).",
    domain="a and b from 0.02 to 0.98, and t from 1 to 20",
    source=COVERED,
)
@given(t=span(1, 20, first=3), a=span(0.02, 0.98, first=0.1), b=span(0.02, 0.98, first=0.3))
def test_markov_chain_forgets_start(t, a, b):
    """In one step the chance p of state 1 becomes a + (1 − a − b)p. So its gap from a/(a + b) is
    multiplied by 1 − a − b at every step.
    """
    in_one = two_state_chain(a=a, b=b, t=t).named("state 1")
    sc.assert_probability(in_one, equals=chance_of_state_one(a, b, t))


@sc.figure(of=test_markov_chain_forgets_start)
def draw_chain_settling(ax):
    """From state 0, both chains settle at a/(a + b) = 0.6. The jumpy one overshoots on the way."""
    t = np.arange(1, 16)
    for a, b in [(0.15, 0.1), (0.99, 0.66)]:
        samples = [two_state_chain(a=a, b=b, t=int(step)).sample(2000) for step in t]
        points_over_curve(ax, t, samples, t, chance_of_state_one(a, b, t), label=f"a={a}, b={b}")
    ax.set(xlabel="steps t", ylabel="P(state 1)")


@sc.false_claim(
    "A two-state Markov chain with P(0 → 1) = a and P(1 → 0) = b, both strictly between 0 and 1, "
    "is memoryless: t ≥ 1 steps after state 0, it is in state 1 with probability a/(a + b).",
    domain="a and b from 0.05 to 0.15, and t from 1 to 5",
    twin_of=test_markov_chain_forgets_start,
)
@given(t=span(1, 5, first=2), a=span(0.05, 0.15, first=0.1), b=span(0.05, 0.15, first=0.1))
def test_markov_chain_starts_stationary(t, a, b):
    """“Memoryless” sounds as if the start were forgotten at once. But each state depends on the one
    before, so a chain that seldom switches stays near its start for many steps.
    """
    sc.assert_probability(two_state_chain(a=a, b=b, t=t).named("state 1"), equals=a / (a + b))


@sc.claim(
    "Given the true parameters of a hidden Markov model, the forward filter gives the exact "
    "posterior of the current state.",
    domain="two states with a fair start, a switch rate from 0.02 to 0.98, and 2 to 6 readings, "
    "each wrong with a probability q from 0.05 to 0.5",
    source=COVERED,
)
@given(
    q=span(0.05, 0.5, first=0.25), switch=span(0.02, 0.98, first=0.2), readings=span(2, 6, first=4)
)
def test_hmm_filter_is_exact(q, switch, readings):
    """Given the current state the past is irrelevant, so the sum over all paths can be done one
    step at a time.

    Let f be the filter's probability that a binary state is 1. A true posterior predicts its own
    error rate, min(f, 1 − f). It also has the least Brier score, E(f − state)², so it does no worse
    than the q(1 − q) of one reading.
    """
    model = {"switch": switch, "misread": q, "length": readings}
    scores = filter_scores(**model)
    sc.assert_mean(scores["error rate"], equals=scores["predicted error rate"], bounds=(0, 1))
    sc.assert_mean(scores["Brier score"], at_most=q * (1 - q), bounds=(0, 1))
    assert_matches_enumeration(filter_and_enumeration(**model), "filter")


STICKY_CHAINS = {"switch": span(0.02, 0.15, first=0.05), "q": span(0.2, 0.35, first=0.25)}
STICKY_DOMAIN = "6 readings, a switch rate from 0.02 to 0.15 and q from 0.2 to 0.35"
STICKY_SETTING = (
    "A hidden binary state with a fair start switches at a rate below ½, and each reading of it is "
    "wrong with probability q, where 0 < q < ½."
)
# The smallest gain there is 0.016, which is under two resolutions of the quick profile.
BRIER_RESOLUTION = 0.004


@sc.claim(
    f"{STICKY_SETTING} The posterior of the current state has a lower mean squared error from two "
    "or more readings than the q(1 − q) that it has from the last alone.",
    domain=STICKY_DOMAIN,
    source=COVERED,
    part_of=test_hmm_filter_is_exact,
)
@given(**STICKY_CHAINS)
def test_hmm_filter_beats_last_reading(switch, q):
    """The mean squared gap between a forecast probability and the state is the Brier score. The
    state tends to persist, so the earlier readings are further evidence about it.
    """
    brier = filter_scores(switch=switch, misread=q, length=6)["Brier score"]
    sc.assert_mean(brier, below=q * (1 - q), bounds=(0, 1), resolution=BRIER_RESOLUTION)


@sc.false_claim(
    f"{STICKY_SETTING} By the Markov property, the posterior of the current state has the same "
    "mean squared error, q(1 − q), from all the readings as from the last alone.",
    domain=STICKY_DOMAIN,
    twin_of=test_hmm_filter_is_exact,
)
@given(**STICKY_CHAINS)
def test_last_reading_is_enough(switch, q):
    """Given the current state, the past is indeed irrelevant. But we see only a noisy reading of
    that state, and the earlier readings help to correct it. The hidden states are a Markov chain,
    and the readings are not.
    """
    brier = filter_scores(switch=switch, misread=q, length=6)["Brier score"]
    sc.assert_mean(brier, equals=q * (1 - q), bounds=(0, 1), resolution=BRIER_RESOLUTION)


@sc.claim(
    "On a tree, sum-product messages passed from the leaves to the root and back give the exact "
    "marginal of every node and of every pair of neighbours.",
    domain="trees of 3 to 7 binary nodes. Couplings and fields are normal, with mean 0 and a "
    "standard deviation from 0.1 to 3",
    source=NOT_COVERED,
)
@given(edges=trees(), scale=span(0.1, 3, first=0.8))
def test_message_passing_exact_on_trees(edges, scale):
    """Cutting an edge splits a tree in two, so one message can sum out everything on the far side.
    In this order each message is sent only once those that it depends on are final.
    """
    assert_matches_enumeration(
        messages_and_enumeration(edges=edges, scale=scale, sweeps=1), "sum-product"
    )


@sc.figure(of=test_message_passing_exact_on_trees)
def draw_beliefs_against_truth(ax):
    """Each point is a node of a random model on three spins. Sum-product is exact on a chain, and
    strays once a third edge closes the cycle.
    """
    ax.plot([0, 1], [0, 1], color="grey", label="exact")
    chain = ((0, 1), (1, 2))
    for edges, label, marker in [(chain, "chain", "o"), ((*chain, (0, 2)), "cycle", "x")]:
        means = messages_and_enumeration(edges=edges, scale=1.5, sweeps=20).sample(60)
        exact, belief = ((1 + means[name][:, 0]) / 2 for name in ("enumeration", "sum-product"))
        ax.plot(exact, belief, marker, markerfacecolor="none", label=label)
    ax.set(xlabel="P(spin is +1), by enumeration", ylabel="P(spin is +1), by sum-product")
    ax.legend()


@sc.false_claim(
    "On a graph with a single cycle, sum-product messages passed until they settle give the exact "
    "marginal of every node.",
    domain="trees of 3 to 7 binary nodes with one more edge, after 30 sweeps. Couplings and fields "
    "are normal, with mean 0 and a standard deviation from 0.5 to 2",
    twin_of=test_message_passing_exact_on_trees,
)
@given(edges=trees(), scale=span(0.5, 2, first=0.8))
def test_message_passing_exact_with_a_cycle(edges, scale):
    """The updates are local, so they run just as well with a cycle, and they do settle. But they
    treat the messages that reach a node as separate evidence, when some of it has gone round the
    cycle and is counted again.
    """
    pairs = itertools.combinations(range(len(edges) + 1), 2)
    extra = next(pair for pair in pairs if pair not in edges)
    means = messages_and_enumeration(edges=(*edges, extra), scale=scale, sweeps=30)
    exact = abs(means["sum-product"] - means["enumeration"])[:, 0] < 1e-6
    sc.assert_always(exact.named("the first node's marginal is exact"))


def ring_correlation(m, J):
    t = np.tanh(J)
    return (t + t ** (m - 1)) / (1 + t**m)


RING = (
    "Spins sᵢ = ±1 on a ring of m ≥ 3 have p(s) ∝ exp(JΣsᵢsⱼ), summed over neighbours, with J > 0."
)


@sc.claim(
    f"{RING} Loopy belief propagation settles on the correlation t = tanh J for neighbours, but "
    "the truth is (t + t^{m−1})/(1 + t^m).",
    domain="m from 3 to 8 and J from 0.1 to 1.5, after 30 sweeps from a random first message",
    source=NOT_COVERED,
)
@given(J=span(0.1, 1.5, first=0.7), m=st.integers(3, 8))
def test_loopy_bp_is_approximate(J, m):
    """Neighbours are linked by their own edge, worth t, and the long way round, worth t^{m−1}.
    Nothing favours either sign, so the messages fade to uniform, and belief propagation sees only
    the one edge. Spins with correlation c agree with probability (1 + c)/2.
    """
    agree = ring_neighbours_agree(m=m, coupling=J).named("neighbours agree")
    sc.assert_probability(agree, equals=(1 + ring_correlation(m, J)) / 2)
    belief = ring_loopy_correlation(m=m, coupling=J, sweeps=30).named("loopy correlation")
    sc.assert_always(abs(belief - np.tanh(J)) < 1e-6, resolution=PER_MODEL)


@sc.figure(of=test_loopy_bp_is_approximate)
def draw_ring_correlation(ax):
    """On a ring of three spins, loopy belief propagation understates how far neighbours agree."""
    couplings, fine = np.linspace(0.1, 1.5, 8), np.linspace(0, 1.5, 100)
    spins = [2.0 * ring_neighbours_agree(m=3, coupling=j).sample(4000) - 1 for j in couplings]
    beliefs = [ring_loopy_correlation(m=3, coupling=j, sweeps=30).sample(10) for j in couplings]
    points_over_curve(ax, couplings, spins, fine, ring_correlation(3, fine), label="spins")
    points_over_curve(ax, couplings, beliefs, fine, np.tanh(fine), label="loopy BP")
    ax.set(xlabel="coupling J", ylabel="correlation of neighbours")


@sc.false_claim(
    f"{RING} Neighbours have correlation tanh J, the value on which loopy belief propagation "
    "settles.",
    domain="m = 3 or 4, and J from 0.6 to 0.9",
    twin_of=test_loopy_bp_is_approximate,
)
@given(J=span(0.6, 0.9, first=0.7), m=st.integers(3, 4))
def test_converged_bp_is_exact(J, m):
    """On a tree, messages that have stopped changing are exact, so convergence feels like proof. On
    a ring it shows only that the messages agree with each other. They miss the link the long way
    round, and understate the correlation.
    """
    agree = ring_neighbours_agree(m=m, coupling=J).named("neighbours agree")
    sc.assert_probability(agree, equals=(1 + np.tanh(J)) / 2)


def product(chain):
    return (chain["x"] * chain["y"]).named("xy")


@sc.claim(
    "Gibbs sampling of a standard bivariate normal with correlation |ρ| < 1 draws y given x, then "
    "x given y. After t such sweeps from x₀, x ~ N(ρ^{2t}x₀, 1 − ρ^{4t}), and E xy tends to ρ.",
    domain="ρ from −0.99 to 0.99, x₀ from −10 to 10, and t from 1 to 10",
    source=NOT_COVERED,
)
@given(t=span(1, 10, first=2), rho=span(-0.99, 0.99, first=0.8), x0=span(-10, 10, first=3.0))
def test_gibbs_sampling_converges(t, rho, x0):
    """Each draw is ρ times the other coordinate plus noise of variance 1 − ρ², so a sweep
    multiplies the mean by ρ². The last draw makes E xy = ρE y², which is ρ(1 + ρ^{4t−2}(x₀² − 1)).
    """
    chain = gibbs_chain(rho=rho, x0=x0, sweeps=t)
    memory = rho ** (2 * t)
    sc.assert_mean(product(chain), equals=rho * (1 + rho ** (4 * t - 2) * (x0**2 - 1)))
    sc.assert_distribution(chain["x"], stats.norm(memory * x0, np.sqrt(1 - memory**2)))


SIMULTANEOUS = (
    "For a standard bivariate normal with correlation 0 < ρ < 1, a sampler starts at (x₀, 0) and "
    "redraws x and y together, each from its conditional law given the other's old value."
)


@sc.claim(
    f"{SIMULTANEOUS} After t sweeps each has variance 1 − ρ^{{2t}}, but E xy = 0.",
    domain="ρ from 0.1 to 0.95, x₀ from −2 to 2, and t from 1 to 6",
    source=NOT_COVERED,
    part_of=test_gibbs_sampling_converges,
    cases=FEW_CASES,
)
@given(t=span(1, 6, first=3), rho=span(0.1, 0.95, first=0.8), x0=span(-2, 2, first=1.5))
def test_simultaneous_updates_lose_the_correlation(t, rho, x0):
    """The new x depends only on the old y, and the new y only on the old x. So there are two
    independent chains that swap places at every sweep, and the one that began at 0 has mean 0.
    """
    chain = gibbs_chain(rho=rho, x0=x0, sweeps=t, simultaneous=True)
    sc.assert_variance(chain["x"], equals=1 - rho ** (2 * t))
    sc.assert_variance(chain["y"], equals=1 - rho ** (2 * t))
    sc.assert_mean(product(chain), equals=0)


@sc.false_claim(
    f"{SIMULTANEOUS} As the sweeps go on, E xy tends to ρ.",
    domain="ρ from 0.4 to 0.7 and x₀ from −2 to 2, after 15 sweeps",
    twin_of=test_gibbs_sampling_converges,
)
@given(rho=span(0.4, 0.7, first=0.6), x0=span(-2, 2, first=1.5))
def test_simultaneous_gibbs_converges(rho, x0):
    """Each draw uses the right conditional law, and each marginal does come out right. But this
    runs two independent chains that swap places, so E xy stays at 0. Gibbs sampling must condition
    on the newest values.
    """
    sc.assert_mean(product(gibbs_chain(rho=rho, x0=x0, sweeps=15, simultaneous=True)), equals=rho)


def small_image(coupling, assumed, q):
    return denoised_image(height=3, width=3, coupling=coupling, assumed=assumed, flip=q)


@sc.claim(
    "An image is drawn from a known Ising prior, and its pixels are flipped independently at a "
    "known rate q < ½. Giving each pixel its most probable value then has a mean error rate of at "
    "most q, and the posterior predicts that rate.",
    domain="images of 2 or 3 pixels a side, coupling J from 0 to 1.2 and q from 0.05 to 0.49",
    source=NOT_COVERED,
)
@given(
    J=span(0, 1.2, first=0.6),
    q=span(0.05, 0.49, first=0.2),
    height=st.integers(2, 3),
    width=span(2, 3, first=3),
)
def test_mrf_prior_denoises(J, q, height, width):
    """Pixels are ±1, and the prior is proportional to exp(JΣsᵢsⱼ), summed over neighbouring pairs.
    If a pixel's posterior mean is m, guessing sign(m) is wrong with probability (1 − |m|)/2. No
    rule does better, and keeping the noisy pixel is one such rule.
    """
    image = denoised_image(height=height, width=width, coupling=J, assumed=J, flip=q)
    sc.assert_mean(image["error rate"], at_most=q, bounds=(0, 1))
    sc.assert_mean(image["error rate"], equals=image["predicted error rate"], bounds=(0, 1))


@sc.claim(
    "A 3 × 3 image is drawn from an Ising prior with a coupling J from 0.6 to 1, and its pixels "
    "are flipped at a rate q from 0.1 to 0.3. Giving each pixel its most probable value has a mean "
    "error rate below q.",
    domain="J from 0.6 to 1 and q from 0.1 to 0.3",
    source=NOT_COVERED,
    part_of=test_mrf_prior_denoises,
    tags=["illustration"],
    cases={"quick": 2},
)
@given(J=span(0.6, 1, first=0.8), q=span(0.1, 0.3, first=0.2))
def test_strong_mrf_prior_removes_noise(J, q):
    """A pixel that disagrees with all its neighbours is then more likely flipped than real."""
    sc.assert_mean(small_image(J, J, q)["error rate"], below=q, bounds=(0, 1))


@sc.claim(
    "On a grid whose pixels are flipped at rate q, an Ising prior with coupling J ≥ 0 changes no "
    "pixel's most probable value if 8J < ln((1 − q)/q).",
    domain="3 × 3 images, J from 0 to 0.25 and q from 0.01 to 0.1",
    source=NOT_COVERED,
    part_of=test_mrf_prior_denoises,
    cases={"quick": 2},
)
@given(J=span(0, 0.25, first=0.25), q=span(0.01, 0.1, first=0.1))
def test_weak_mrf_prior_changes_nothing(J, q):
    """Four neighbours shift a pixel's log-odds by at most 8J, less than the ln((1 − q)/q) from its
    own reading.
    """
    sc.assert_always(np.equal(small_image(J, J, q)["share changed"], 0))


WRONG_PRIORS = {"J": span(0.7, 1, first=0.8), "q": span(0.1, 0.3, first=0.2)}
WRONG_PRIOR_DOMAIN = "3 × 3 images, an assumed coupling J from 0.7 to 1, and q from 0.1 to 0.3"
COIN_TOSS_IMAGE = (
    "An image's pixels are independent fair coin tosses, and are flipped at a rate q < ½."
)


@sc.claim(
    f"{COIN_TOSS_IMAGE} If restoring it under an Ising prior changes a share c of the pixels on "
    "average, the mean error rate is q + (1 − 2q)c.",
    domain=WRONG_PRIOR_DOMAIN,
    source=NOT_COVERED,
    part_of=test_mrf_prior_denoises,
    cases=FEW_CASES,
)
@given(**WRONG_PRIORS)
def test_wrong_mrf_prior_adds_errors(J, q):
    """The other pixels say nothing about this one. So a pixel that is left alone is wrong with
    probability q, and one that is changed is wrong with probability 1 − q.
    """
    image = small_image(0.0, J, q)
    predicted = (q + (1 - 2 * q) * image["share changed"]).named("q + (1 − 2q)c")
    sc.assert_mean(image["error rate"], equals=predicted, bounds=(0, 1))
    sc.assert_mean(image["error rate"], above=q, bounds=(0, 1))


@sc.false_claim(
    f"{COIN_TOSS_IMAGE} Restoring it under an Ising prior, which favours equal neighbours, has a "
    "mean error rate of at most q.",
    domain=WRONG_PRIOR_DOMAIN,
    twin_of=test_mrf_prior_denoises,
)
@given(**WRONG_PRIORS)
def test_mrf_prior_helps_any_image(J, q):
    """Smoothing helps with most pictures, so it seems a safe default. But with independent pixels
    the neighbours carry no information, and the prior smooths away real detail.
    """
    sc.assert_mean(small_image(0.0, J, q)["error rate"], at_most=q, bounds=(0, 1))


def law_of_r2(n):
    return stats.beta(0.5, (n - 2) / 2)


def chance_bic_keeps(n):
    return law_of_r2(n).sf(1 - n ** (-1 / n))


@sc.claim(
    "An edge between two independent Gaussian variables raises the likelihood of the n ≥ 3 points "
    "that it is fitted to, with probability 1. So choosing a graph needs a penalty, such as that "
    "of the Bayesian information criterion (BIC).",
    domain="two standard normal variables, and n from 3 to 30",
    source=STRUCTURE,
    cases=FEW_CASES,
)
@given(n=span(3, 30, first=6))
def test_structure_learning_needs_penalty(n):
    """Let r be the sample correlation, which is 0 with probability zero. The edge multiplies the
    fitted variance by 1 − r², so twice the log-likelihood gains −n ln(1 − r²). For independent
    Gaussians r² ~ Beta(½, (n − 2)/2). BIC charges ln n for the edge, and so keeps it only when
    r² > 1 − n^{−1/n}.
    """
    edge = spurious_edge(n=n)
    gain = edge["training gain"]
    kept = (gain > np.log(n)).named("BIC keeps the edge")
    sc.assert_probability(kept, equals=chance_bic_keeps(n))
    sc.assert_distribution(edge["r²"], law_of_r2(n))
    sc.assert_always((gain > -1e-9) & (abs(np.exp(-gain / n) - (1 - edge["r²"])) < 1e-9))


@sc.figure(of=test_structure_learning_needs_penalty)
def draw_edges_kept(ax):
    """The two variables are independent, yet likelihood alone keeps an edge between them at every
    n. With BIC's penalty, the chance of that mistake falls as the data grow.
    """
    sizes, fine = np.array([3, 5, 8, 12, 20, 30, 50]), np.arange(3, 51)
    gains = np.array([spurious_edge(n=int(n))["training gain"].sample(1000) for n in sizes])
    points_over_curve(ax, sizes, gains > 0, fine, np.ones(len(fine)), label="likelihood")
    kept = gains > np.log(sizes)[:, None]
    points_over_curve(ax, sizes, kept, fine, chance_bic_keeps(fine), label="BIC")
    ax.set(xlabel="points n", ylabel="P(the edge is kept)", ylim=(0, 1.05))


@sc.false_claim(
    "Given 100 or more points from two independent Gaussian variables, the graph with the highest "
    "fitted likelihood usually has no edge between them.",
    domain="two standard normal variables, and n from 100 to 300",
    twin_of=test_structure_learning_needs_penalty,
)
@given(n=st.integers(100, 300))
def test_likelihood_recovers_empty_graph(n):
    """The fitted weight of a needless edge does tend to 0 as the data grow. But it is never exactly
    0, so the edge always adds a little likelihood and is always kept.
    """
    kept = (spurious_edge(n=n)["training gain"] > 0).named("likelihood keeps the edge")
    sc.assert_probability(kept, at_most=0.5)


@sc.claim(
    "An edge between two independent Gaussian variables is fitted to n ≥ 5 points. Its gain in "
    "twice the log-likelihood is larger there than on n fresh points, by "
    "2n(n + 1)/((n − 3)(n − 4)) on average.",
    domain="two standard normal variables, and n from 20 to 30",
    source=STRUCTURE,
    part_of=test_structure_learning_needs_penalty,
    cases={"quick": 1, "default": 3, "nightly": 11},  # Only n varies.
)
@given(n=st.integers(20, 30))
def test_training_likelihood_flatters_an_edge(n):
    """The log-variance terms are the same on both sets of points. The squared residuals over the
    fitted variance add up to n on the training points, with or without the edge. On fresh points
    they have mean n(n + 1)/(n − 3) without it, and (n − 2)/(n − 4) times as much with it.

    The gap tends to 2, which is what Akaike's criterion charges for a parameter.
    """
    edge = spurious_edge(n=n)
    optimism = (edge["training gain"] - edge["fresh gain"]).named("training gain − fresh gain")
    sc.assert_mean(optimism, equals=2 * n * (n + 1) / ((n - 3) * (n - 4)))


FRESH_DOMAIN = "two standard normal variables, and n from 3 to 50"


def edge_wins_on_fresh_data(n):
    return (spurious_edge(n=n)["fresh gain"] > 0).named("the edge wins on fresh data")


@sc.claim(
    "Fitted to n points from two independent Gaussian variables, the graph with no edge gives n "
    "fresh points a higher likelihood than the complete graph does, more than half of the time.",
    domain=FRESH_DOMAIN,
    source=STRUCTURE,
    part_of=test_structure_learning_needs_penalty,
    tags=["illustration"],
)
@given(n=span(3, 50, first=10))
def test_empty_graph_explains_fresh_data(n):
    """The edge's weight was fitted to noise, which the fresh data do not share."""
    sc.assert_probability(edge_wins_on_fresh_data(n), below=0.5)


@sc.false_claim(
    "Fitted to n points from two independent Gaussian variables, the complete graph gives n fresh "
    "points a higher likelihood than the graph with no edge does, at least half of the time.",
    domain=FRESH_DOMAIN,
    twin_of=test_empty_graph_explains_fresh_data,
)
@given(n=span(3, 50, first=10))
def test_complete_graph_explains_best(n):
    """It contains every other graph as a special case, so none beats it on the data that it was
    fitted to. But its needless edge is fitted to noise, which the fresh data do not share.
    """
    sc.assert_probability(edge_wins_on_fresh_data(n), at_least=0.5)
