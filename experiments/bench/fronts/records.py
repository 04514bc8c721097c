"""Finished tunings with several objectives. A score is the true hypervolume of the vectors returned."""

import dataclasses
from pathlib import Path

from experiments.bench.tuners.records import Tuning

PEER_BUDGET = 1_000
MOST_VECTORS = 7
STORE = Path(__file__).with_name("peers.jsonl")


@dataclasses.dataclass(frozen=True)
class PeerTuning(Tuning):
    """`winner` is the vector that the peer returns if asked for one, and `score` is for the most vectors."""

    hypervolumes: list[float]  # if asked for 1, 2, ... vectors


@dataclasses.dataclass(frozen=True)
class OurTuning(Tuning):
    score: float
    means: list[list[float]]  # the true ones, with a row for each vector of the front
    covered: list[list[bool]]  # whether each interval holds its true mean
