"""The digests by which a store recognises a simulator, its conditions and its methods."""

import sys
from pathlib import PurePath
from typing import Any, NamedTuple

from statclaims.errors import UsageError
from statclaims.simulation.calls import Call
from statclaims.simulation.describing import describe
from statclaims.simulation.identity import Reader
from statclaims.studies.grids import once_each
from statclaims.studies.methods import Method
from statclaims.studies.readers import StoreReader


class Fingerprints(NamedTuple):
    simulator: str
    portable: str  # the simulator's, without the parts that an upgrade may change
    conditions: list[str]
    methods: list[str]
    parameters: list[dict[str, str]]  # for each condition, each parameter's own
    versions: dict[str, str]  # of Python, and of the packages that the fingerprints depend on
    dependencies: dict[str, set[str]]  # by fingerprint, the keys of `versions` that it depends on
    strings: set[str]  # those that may name data files


def get_package(call: Call) -> str:
    return str(getattr(call.function, "__module__", "")).partition(".")[0]


def combine_parameters(call: Call, digests: dict[str, str]) -> str:
    return Reader().digest([call.stream_key, digests])


def fingerprints(calls: list[Call], methods: list[Method]) -> Fingerprints:
    first, package = calls[0], get_package(calls[0])
    dependencies: dict[str, set[str]] = {}
    strings: set[str] = set()

    def read(value: Any, *, is_parameter: bool = True) -> str:
        reader = StoreReader(package, is_parameter=is_parameter)
        digest = reader.digest(value)
        if is_parameter and reader.unreadable:
            raise UsageError(
                f"A store cannot recognise the parameter {describe(value)} again, because the "
                f"state of {describe(reader.unreadable[0])} cannot be read. Pass what it is made "
                "from, and build it in the simulator."
            )
        dependencies[digest] = reader.dependencies
        strings.update(reader.strings, [str(value)] if isinstance(value, str | PurePath) else [])
        return digest

    conditions: dict[str, Call] = {}
    parameters = once_each(read, calls)
    for call, digests in zip(calls, parameters, strict=True):
        key = combine_parameters(call, digests)
        if conditions.setdefault(key, call) is not call:
            raise UsageError(
                f"A store cannot tell {call} from {conditions[key]}, as their contents are equal. "
                "Pass a name for each, and look the object up in the simulator."
            )
        dependencies[key] = {name for digest in digests.values() for name in dependencies[digest]}
    definition = [first.batched, first.block, first.function]
    simulator = read(definition, is_parameter=False)
    portable = StoreReader(package, is_parameter=False, is_portable=True).digest(definition)
    own = [read([method.name, method.function], is_parameter=False) for method in methods]
    packages = {"python", "numpy", "pandas"}.union(*dependencies.values())
    versions = {name: _get_version(name) for name in sorted(packages)}
    return Fingerprints(
        simulator, portable, list(conditions), own, parameters, versions, dependencies, strings
    )


def _get_version(package: str) -> str:
    if package == "python":
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    return str(getattr(sys.modules.get(package), "__version__", ""))
