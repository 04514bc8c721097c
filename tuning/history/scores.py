"""Compares candidates on the tests of the search. All figures are losses: lower is better."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tuning.history.history import History
from tuning.statistics import utility


class Table(NamedTuple):
    """A row for each candidate, a column for each slot."""

    losses: np.ndarray  # the penalty where a test failed, NaN where there is none
    failed: np.ndarray
    instances: np.ndarray  # of each column


def table(history: History, candidates: Sequence[int], slots: Sequence[int] | None = None) -> Table:
    """The candidates' losses on `slots`, by default on all that any of them has met."""
    rows = [history.candidates[number].losses for number in candidates]
    if slots is not None:
        rows = [{slot: row[slot] for slot in slots if slot in row} for row in rows]
    met = np.fromiter(chain.from_iterable(rows), dtype=int)
    values = np.fromiter(chain.from_iterable(row.values() for row in rows), dtype=float)
    columns, places = np.unique(met, return_inverse=True)
    cells = np.repeat(np.arange(len(rows)), [len(row) for row in rows]), places
    instances = [history.slots[slot][1] for slot in columns.tolist()]
    losses = np.full((len(rows), len(columns)), np.nan)
    failed = np.zeros(losses.shape, dtype=bool)
    losses[cells], failed[cells] = values, np.isnan(values)
    if failed.any():
        losses = np.where(failed, [penalty(history, instance) for instance in instances], losses)
    return Table(losses, failed, np.array([instance or 0 for instance in instances], dtype=int))


def penalty(history: History, instance: int | None) -> float:
    """The loss that a failure counts as."""
    if history.setup.penalty is not None:
        return history.loss(history.setup.penalty)
    if instance in history.worst:
        return history.worst[instance]
    return max(history.worst.values(), default=0.0)


def utilities(history: History, candidates: Sequence[int]) -> np.ndarray:
    """Each candidate's utility as a loss, with instance effects removed; infinite if it has no test."""
    return _utilities(history, table(history, candidates))


def _utilities(history: History, tests: Table) -> np.ndarray:
    losses, failed, instances = tests
    tested = ~np.isnan(losses)
    # A slot on which several failed and none succeeded tells of the seed or instance, not of candidates.
    broken = failed.sum(0) >= np.maximum(tested.sum(0), 3)
    if broken.any():
        tested &= ~(broken & (tested & ~broken).any(1, keepdims=True))
        losses = np.where(tested, losses, np.nan)
    rows, columns = tested.any(1), tested.any(0)
    quantile = history.setup.loss_quantile
    scores = np.full(len(losses), np.inf)
    if rows.any():
        scores[rows] = utility.utilities(losses[rows][:, columns], instances[columns], quantile)
    return scores


def rank(history: History, candidates: Sequence[int], slots: Sequence[int] | None = None) -> list[int]:
    """Best first; last if rejected or never successful. A tie goes to fewer failures, then to the first."""
    tests = table(history, candidates, slots)
    counts, failures = (~np.isnan(tests.losses)).sum(1), tests.failed.sum(1)
    mantissas, exponents = np.frexp(_utilities(history, tests))
    scores = np.ldexp(mantissas.round(14), exponents)  # equal means of unequal counts differ in the last bit
    out = (failures == counts) | [history.candidates[number].rejected for number in candidates]
    order = np.lexsort((failures / np.maximum(counts, 1), scores, out))
    return [candidates[place] for place in order]
