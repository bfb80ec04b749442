"""The fingerprints of format 2, which depended on the versions of Python and of libraries.

Each is computed as the installed versions would have, and as Python 3.14 with NumPy 2.3, SciPy 1.16
and pandas 2.3 did. `format2_digests.json` has the digests of those releases' functions and classes.
"""

import json
from functools import cache
from importlib.resources import files
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statclaims.introspection import parse_source, walk_code
from statclaims.simulation.calls import Call
from statclaims.studies.fingerprints import combine_parameters, get_package
from statclaims.studies.grids import once_each
from statclaims.studies.methods import Method
from statclaims.studies.readers import PersistentReader
from statclaims.studies.syntax import INTEGER_FIELDS, read_syntax

_ENVIRONMENTS = ((False, False), (True, False), (True, True))  # (old Python, old libraries)


class Candidates(NamedTuple):
    """The fingerprints that an object may have in a store of format 2."""

    digests: list[str]
    is_exhaustive: bool  # if so, any other fingerprint is that of another object
    is_complete: bool  # False if it uses a helper that format 2 did not read


class OldFingerprints(NamedTuple):
    simulator: Candidates
    conditions: list[Candidates]
    methods: list[Candidates]


def compute_old_fingerprints(calls: list[Call], methods: list[Method]) -> OldFingerprints:
    first = calls[0]

    def read(value: Any, *, is_parameter: bool = True) -> Candidates:
        readers = [_Reader(get_package(first), is_parameter, *flags) for flags in _ENVIRONMENTS]
        digests = [reader.digest(value) for reader in readers]
        is_complete = readers[0].is_complete
        return Candidates(digests, is_complete and not readers[0].dependencies, is_complete)

    def combine(call: Call, parameters: dict[str, Candidates]) -> Candidates:
        digests = [
            combine_parameters(call, {name: own.digests[i] for name, own in parameters.items()})
            for i in range(len(_ENVIRONMENTS))
        ]
        is_exhaustive = all(own.is_exhaustive for own in parameters.values())
        return Candidates(digests, is_exhaustive, all(p.is_complete for p in parameters.values()))

    return OldFingerprints(
        read([first.batched, first.block, first.function], is_parameter=False),
        list(map(combine, calls, once_each(read, calls), strict=True)),
        [read([method.name, method.function], is_parameter=False) for method in methods],
    )


@cache
def _load_old_digests() -> dict[str, str]:
    text = files("statclaims.studies").joinpath("format2_digests.json").read_bytes()
    return dict(json.loads(text))


class _Reader(PersistentReader):
    def __init__(
        self, package: str, is_parameter: bool, has_old_python: bool, has_old_libraries: bool
    ) -> None:
        super().__init__(package, is_parameter=is_parameter)
        self.integer_fields = INTEGER_FIELDS if has_old_python else INTEGER_FIELDS | {"is_lazy"}
        self.has_old_libraries, self.is_complete = has_old_libraries, True

    def digest(self, value: Any) -> str:
        if self.has_old_libraries and callable(value):
            name = f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', '')}"
            return _load_old_digests().get(name) or super().digest(value)
        return super().digest(value)

    def code(self, function: FunctionType) -> str | None:
        self.add_dependency(function.__globals__.get("__name__", ""))
        if (syntax := read_syntax(function.__code__, self.integer_fields)) is None:
            self.dependencies.add("python")
        return syntax

    def variables(self, function: FunctionType) -> dict[str, Any]:
        """Format 2 followed no import in a body and no lazy one, but read inner annotations."""
        code, scope, found = function.__code__, function.__globals__, super().variables(function)
        variables = {name: value for name, value in found.items() if not name.startswith("import ")}
        statements = parse_source(code.co_filename).tree.body
        if len(variables) < len(found) or any(getattr(s, "is_lazy", 0) for s in statements):
            self.is_complete = False
        for constant in (value for part in walk_code(code) for value in part.co_consts):
            if isinstance(constant, CodeType) and constant.co_name == "__annotate__":
                variables |= {name: scope[name] for name in constant.co_names if name in scope}
                self.dependencies.add("python")
        return variables

    def parts(self, value: Any) -> list[Any]:
        if type(value).__module__.startswith("pandas") or isinstance(value, FunctionType | type):
            self.add_dependency(value.__module__)
        if isinstance(value, type) and type(value) is not type:  # a metaclass adds its own members
            self.dependencies.add("python")
        return super().parts(_downgrade_pandas(value) if self.has_old_libraries else value)

    def read_distribution(self, value: Any) -> list[Any]:
        return self._pickled(value)

    def _pickled(self, value: Any) -> list[Any]:
        self.add_dependency(type(value).__module__)
        kind, saved, *rest = parts = super()._pickled(value)
        if not self.has_old_libraries or not isinstance(saved, tuple):
            return parts
        if type(value) is pd.Index and _is_default_text(value):
            saved = saved[0], (kind, {"data": value.to_numpy(object), "name": value.name}), None
        elif kind.__module__.startswith("scipy.") and len(saved) > 2 and type(saved[2]) is dict:
            saved = *saved[:2], {n: v for n, v in saved[2].items() if n != "_lmoment_cache"}
        return [kind, saved, *rest]


def _is_default_text(value: Any) -> bool:
    return isinstance(value.dtype, pd.StringDtype) and value.dtype.na_value is not pd.NA


def _downgrade_pandas(value: Any) -> Any:
    """pandas 2.3 kept text as objects, and times in nanoseconds."""
    if isinstance(value, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
        return value.as_unit("ns")
    if isinstance(value, pd.api.extensions.ExtensionArray) and _is_default_text(value):
        return pd.arrays.NumpyExtensionArray(np.asarray(value, object))
    return value
