"""Hypothesis strategies for parameters and for the laws that data are drawn from."""

from functools import lru_cache

from hypothesis import strategies as st

from simulators.methods.laws import Bernoulli, Beta, Gamma, Normal, Poisson, Uniform


@lru_cache(maxsize=None, typed=True)
def span(low, high, *, first):
    """Numbers from low to high, integers if `first` is one, tried from `first` outwards.

    Hypothesis starts from 0 or 1, where a wrong power, sign or factor often changes nothing.
    """
    numbers = st.integers if isinstance(first, int) else st.floats
    kind = type(first)
    return numbers(low - first, high - first).map(lambda x: kind(min(max(first + x, low), high)))


locations = span(-10, 10, first=1.5)
scales = span(0.1, 10, first=2.0)

normal_laws = st.builds(Normal, locations, scales)
skewed_laws = st.builds(Gamma, span(1, 10, first=2.0), span(0.1, 10, first=3.0))
count_laws = st.builds(Poisson, span(0.2, 5, first=1.5))
unit_interval_laws = st.one_of(
    st.builds(Bernoulli, span(0.05, 0.95, first=0.4)),
    st.just(Uniform()),
    st.builds(Beta, span(0.5, 5, first=2.0), span(0.5, 5, first=0.5)),
)
laws = st.one_of(normal_laws, skewed_laws, count_laws, unit_interval_laws)

# The same laws in words, for claims' domains.
NORMAL_LAWS = "normal laws of mean −10 to 10 and standard deviation 0.1 to 10"
UNIT_INTERVAL_LAWS = "Bernoulli (0.05 to 0.95), uniform and beta (shapes 0.5 to 5) laws"
LAWS = f"normal, gamma (shape 1 to 10), Poisson (mean 0.2 to 5), {UNIT_INTERVAL_LAWS}"
