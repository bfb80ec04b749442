"""Finding the stored rows of conditions and methods whose fingerprints an upgrade has changed."""

from collections import defaultdict
from collections.abc import Mapping

from statclaims.simulation.calls import Call
from statclaims.studies.chunks import Chunk
from statclaims.studies.fingerprints import Fingerprints
from statclaims.studies.format2 import Candidates, OldFingerprints
from statclaims.studies.grids import with_variants
from statclaims.studies.index import Index, Place
from statclaims.studies.methods import Method, with_methods
from statclaims.studies.reruns import compare_rows


class Matcher:
    """Matches by a fingerprint of format 2 where it can, and else by rerunning every stored row.

    `matches` has the results by their new fingerprints. Of the keys of their rows, `verified` has
    those that were rerun, and `unverified` those that must be before they are used.
    """

    def __init__(
        self,
        calls: list[Call],
        methods: list[Method],
        prints: Fingerprints,
        streams: list[str],
        index: Index,
        stored: Mapping[str, list[Chunk]],
        seed: int,
    ) -> None:
        self._calls, self._methods, self._prints = calls, methods, prints
        self._index, self._stored, self._seed = index, stored, seed
        self._keys = prints.conditions + prints.methods
        self._streams = streams + [method.name for method in methods]
        self._results: dict[str, bool] = {}
        self.matches: dict[str, Place] = {}
        self.rejected_methods: list[Method] = []
        self.verified: set[str] = set()
        self.unverified: set[str] = set()

    def match(self, old: OldFingerprints | None) -> None:
        places, count = self._index.places, len(self._calls)
        candidates = old.conditions + old.methods if old else []
        for i, own in enumerate(candidates):
            self._match_fingerprint(i, own)
        claimed = {place.rows for i in range(len(self._keys)) if (place := self._get_place(i))}
        unclaimed = defaultdict(list)
        for key, place in reversed(places.items()):
            if place.rows not in claimed:
                unclaimed[place.stream].append(key)
        options = {
            i: list(
                dict.fromkeys(
                    places[key]
                    for key in unclaimed[self._streams[i]]
                    if self._may_be_equal(i, key, candidates)
                )
            )
            for i in range(len(self._keys))
            if not self._get_place(i)
        }
        for i, own_options in options.items():  # conditions come first
            others = range(count, len(self._keys)) if i < count else range(count)
            known = [(j, place) for j in others if (place := self._get_place(j))]
            possible = [(j, place) for j in others for place in options.get(j, ()) if i < count]
            for place in own_options:
                if place.rows not in claimed and self._reproduces(i, place, known, possible):
                    claimed.add(place.rows)
                    self._add_match(i, place, is_proven=False)
                    break
            if own_options and i >= count and not self._get_place(i):
                self.rejected_methods.append(self._methods[i - count])
        self.unverified -= self.verified

    def _get_place(self, i: int) -> Place | None:
        return self._index.places.get(self._keys[i]) or self.matches.get(self._keys[i])

    def _match_fingerprint(self, i: int, candidates: Candidates) -> None:
        index = self._index
        if index.versions.get(self._keys[i]):
            return
        for digest in candidates.digests:
            if digest in index.places:
                self._add_match(i, index.places[digest], is_proven=candidates.is_complete)
                return
            if not index.places and any(digest in key for key in self._stored):  # a deleted index
                self._add_match(i, Place(digest, self._streams[i], 0), is_proven=False)
                return

    def _add_match(self, i: int, place: Place, *, is_proven: bool) -> None:
        self.matches[self._keys[i]] = place
        if not is_proven:
            self.unverified.update(key for key in self._stored if place.rows in key)

    def _may_be_equal(self, i: int, stored_key: str, candidates: list[Candidates]) -> bool:
        if not (versions := self._index.versions[stored_key]):
            return bool(candidates) and not candidates[i].is_exhaustive
        return is_upgraded(self._prints, self._keys[i], versions)

    def _reproduces(
        self,
        i: int,
        place: Place,
        known: list[tuple[int, Place]],
        possible: list[tuple[int, Place]],
    ) -> bool:
        """Whether it gives all stored rows with each `known` partner, or with a `possible` one."""
        if not self._methods:
            return self._compare(i, place, None) is True
        results = [r for other in known if (r := self._compare(i, place, other)) is not None]
        return all(results) if results else any(self._compare(i, place, o) for o in possible)

    def _compare(self, i: int, place: Place, other: tuple[int, Place] | None) -> bool | None:
        """Rerun a condition, or a method in it. Return None if it has no stored rows."""
        (i, place), *method = sorted([(i, place), *filter(None, [other])])
        key = place.rows + "".join(own.rows for _, own in method)
        if not (chunks := self._stored.get(key)):
            return None
        memo_key = f"{i} {key}"
        if memo_key not in self._results:
            methods = [self._methods[j - len(self._calls)] for j, _ in method]
            calls = with_methods(with_variants([self._calls[i]], [place.variant]), methods)
            comparison = compare_rows(calls, self._seed, [chunks], 0, exhaustive={0})
            self._results[memo_key] = comparison.change is None
        if self._results[memo_key]:
            self.verified.add(key)
        return self._results[memo_key]


def is_upgraded(prints: Fingerprints, key: str, versions: Mapping[str, str]) -> bool:
    """Whether a package that the fingerprint `key` depends on had another version in `versions`."""
    current = prints.versions
    return any(versions.get(n, current[n]) != current[n] for n in prints.dependencies[key])
