"""A case chosen by hand, made whole with the typical case's values."""

import ast
import functools
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from statclaims.claiming.domain import Domain, draws_as_it_runs
from statclaims.claiming.names import Names
from statclaims.claiming.notation import literal, read_literal, read_value, split_case
from statclaims.claiming.typical import is_number, survey
from statclaims.errors import UsageError

NAMING_DRAWS = 200  # searched for names: enough to meet each of a few dozen alternatives


class Choice(NamedTuple):
    """Some parameters as `--claims-case` gives them, and others as values."""

    text: str
    values: Mapping[str, Any] = {}


def is_address(text: str) -> bool:
    return text.startswith(("blob:", "example:"))


def whole_case(domain: Domain, choice: Choice) -> dict[str, Any]:
    """The test's arguments, but for those that draw as it runs."""
    exact = read_literal(choice.text) or {}
    replayed = literal(exact) == choice.text and not choice.values
    if replayed and exact.keys() == set(domain.parameters):
        return exact  # a replay command's, whose very types must stand
    typed = split_case(choice.text)
    check_names([*typed, *choice.values], domain.parameters)
    typical, drawn, _ = survey(domain)
    more = functools.cache(lambda: [typical, *domain.draws(NAMING_DRAWS), *domain.example_cases()])

    def read(name: str, node: ast.expr) -> Any:
        names = Names(lambda: [case[name] for case in more()], domain.module)
        try:
            return read_value(node, names)
        except Exception as error:
            reason = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            raise UsageError(f"Cannot read {name} in the case {choice.text!r}. {reason}") from None

    given = {name: read(name, node) for name, node in typed.items()} | dict(choice.values)
    return {name: value for name, value in typical.items() if not draws_as_it_runs(value)} | {
        name: like([case[name] for case in (typical, *drawn)], value)
        for name, value in given.items()
    }


def check_names(given: list[str], parameters: list[str]) -> None:
    for name in given:
        if name not in parameters:
            hint = "".join(f" Did you mean {n}?" for n in get_close_matches(name, parameters, 1))
            has = f"Its parameters are {', '.join(parameters)}." if parameters else "It has none."
            raise UsageError(f"A case of this claim has no parameter {name!r}. {has}{hint}")


def like(usual: list[Any], value: Any) -> Any:
    """`value` in the types that the strategy gives, where nothing is lost by that.

    A report rounds 2.00001 to 2, and people write 1e3 for a count and a list for an array.
    """
    kinds = set(map(type, usual))
    kind = kinds.pop() if len(kinds) == 1 else None
    if kind in (int, float) and is_number(value) and abs(value) < 2**53:
        return kind(value) if kind(value) == value else value
    if kind in (list, tuple, np.ndarray) and type(value) in (list, tuple, np.ndarray):
        if kind is np.ndarray and type(value) is kind:
            return value
        inner = list(_items(usual))
        items = [like(inner, item) for item in _items([value])]
        return np.array(items) if kind is np.ndarray else kind(items)
    return value


def _items(sequences: list[Any]) -> Iterator[Any]:
    for sequence in sequences:
        yield from np.atleast_1d(sequence).tolist() if type(sequence) is np.ndarray else sequence
