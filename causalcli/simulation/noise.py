"""Each draw's noise for each unit. It depends on the seed, the draw's key and the unit's number, and nothing else."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from causalcli.expressions.values import Column, Floats, Integers, Labels

BLOCK = 8192  # units that share a generator; changing it changes every simulated row

Words = NDArray[np.uint64]
Key = tuple[str, str, int]  # what the draw is for, whose it is, and its place in the function


@dataclass(frozen=True)
class Units:
    """Units `start` to `start + count` of a seed's endless stream."""

    seed: int
    start: int
    count: int
    run_length: int = 2**62  # the stream is cut into independent data sets of this size, in which groups start afresh

    def runs_and_rows(self) -> tuple[Integers, Integers]:
        return np.divmod(np.arange(self.start, self.start + self.count), self.run_length)


@dataclass
class Noise:
    """The noise of some units. With `kept`, each array is made once, to serve several interventions."""

    units: Units
    kept: dict[Key, Floats] | None = None
    drawn: dict[tuple[Any, ...], Floats] = field(default_factory=dict)  # with `kept`: by key and constant arguments

    def of(self, key: Key, *, normal: bool, per: Column | None = None) -> Floats:
        """Standard normal or uniform values (count,). Units of one run with the same value of `per` share theirs."""
        if self.kept is not None and key in self.kept:
            return self.kept[key]
        if per is not None:
            return _shared(self.units, key, normal, per)
        values = _own(self.units, key, normal)
        if self.kept is not None:
            self.kept[key] = values
        return values


def _hashed(*parts: object) -> Words:
    return np.frombuffer(hashlib.blake2b(ascii(parts).encode(), digest_size=24).digest(), "<u8").astype(np.uint64)


class _HashedSeed(ISeedSequence):
    """Seeds a generator from a hash, in a fifth of the time that numpy's own seed sequence takes."""

    def __init__(self, *parts: object) -> None:
        self.words = _hashed(*parts)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return self.words.view(dtype)[:n_words]


def _own(units: Units, key: Key, normal: bool) -> Floats:
    first, skipped = divmod(units.start, BLOCK)
    values = np.empty(skipped + units.count)
    for block, at in enumerate(range(0, len(values), BLOCK), first):
        generator = np.random.Generator(np.random.SFC64(_HashedSeed(units.seed, *key, block)))  # type: ignore[arg-type]
        (generator.standard_normal if normal else generator.random)(out=values[at : at + BLOCK])
    return values[skipped:]


def _shared(units: Units, key: Key, normal: bool, per: Column) -> Floats:
    """Groups come in any order and number, so their noise is a hash of the group rather than a place in a stream."""
    if isinstance(per, Labels):
        groups = np.array([_hashed(level)[0] for level in per.levels])[per.codes]
    else:
        groups = (per + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    of_run, of_size, of_angle = _hashed(units.seed, *key)
    state = _mixed(_mixed(units.runs_and_rows()[0].astype(np.uint64) ^ of_run) ^ groups)
    uniform = _as_uniform(_mixed(state ^ of_size))
    if not normal:
        return uniform
    # Box and Muller (1958).
    values: Floats = np.sqrt(-2 * np.log(uniform)) * np.cos(2 * np.pi * _as_uniform(_mixed(state ^ of_angle)))
    return values


def _mixed(words: Words) -> Words:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def _as_uniform(words: Words) -> Floats:
    return ((words >> np.uint64(12)).astype(np.float64) + 0.5) * 2.0**-52
