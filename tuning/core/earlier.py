"""Tests from before the study. They guide its search at no cost, but not its winner or estimate."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tuning._base.records import Params
from tuning.space import Space, stored


class Row(NamedTuple):
    params: Params  # a vector of the study's own space
    value: float | None  # None for a failure
    instance: int | None = None  # a place in the study's instances; None if the source names none
    seed: int | None = None
    is_bound: bool = False  # whether the test was capped, so that its time is at least `value`
    metrics: dict[str, float] | None = None  # the further objectives and the required metrics

    def dump(self, space: Space) -> list[Any]:
        """As the journal holds it."""
        return [stored.dump_params(space, self.params), *self[1:-1], *filter(None, [self.metrics])]


@dataclass
class Earlier:
    rows: list[Row] = field(default_factory=list)
    unused: Counter[str] = field(default_factory=Counter)  # the other rows, counted by reason
    files: set[str] = field(default_factory=set)  # the names of those that were read

    def event(self, space: Space, known: "Earlier") -> dict[str, Any] | None:
        """The event that adds these rows to `known`; None if it has them all."""
        have, new = Counter(repr(row.dump(space)) for row in known.rows), []
        for data in (row.dump(space) for row in self.rows):
            have[repr(data)] -= 1
            if have[repr(data)] < 0:
                new.append(data)
        unused = self.unused - known.unused
        event = {"event": "earlier", "rows": new, "unused": dict(unused), "files": sorted(self.files)}
        return event if new or unused else None

    def apply(self, event: dict[str, Any], space: Space) -> None:
        self.rows += [Row(stored.restore_params(space, vector), *rest) for vector, *rest in event["rows"]]
        self.unused.update(event["unused"])
        self.files.update(event["files"])

    def ranks(self, sign: int) -> np.ndarray:
        """For each row, the share of its instance's rows that are better; 1 if it failed or was capped."""
        losses = np.array([np.inf if r.value is None or r.is_bound else sign * r.value for r in self.rows])
        instances = np.array([-1 if row.instance is None else row.instance for row in self.rows])
        ranks = np.zeros(len(losses))
        for instance in np.unique(instances):
            own = losses[instances == instance]
            ranks[instances == instance] = (np.searchsorted(np.sort(own), own) + 0.5) / len(own)
        return np.where(losses == np.inf, 1.0, ranks)

    def leaders(self, space: Space, sign: int, count: int) -> list[Params]:
        """The vectors with the best mean rank. One middling test is added to each, to discount luck."""
        groups: dict[str, tuple[Params, list[float]]] = {}
        for row, rank in zip(self.rows, self.ranks(sign).tolist(), strict=True):
            _, ranks = groups.setdefault(repr(stored.dump_params(space, row.params)), (row.params, [0.5]))
            ranks.append(rank)
        ranked = sorted(groups.values(), key=lambda group: np.mean(group[1]))
        return [params for params, ranks in ranked[:count] if min(ranks[1:]) < 1]
