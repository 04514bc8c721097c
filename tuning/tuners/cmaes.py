"""CMA-ES as a meta-EA (Smit and Eiben, section III.A), on Hansen's `cma` package."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.core.step import Step
from tuning.planning.protocols import Contest, Search

_SMALLEST_GENERATION = 4
_SILENT = -9  # cma's lowest verbosity


@checks.spellchecked
@dataclass(frozen=True)
class CMAES:
    """Enter a generation of `batch` (lambda) and keep `parents` (mu), starting at the cube's centre.

    The defaults are Hansen's: 4 + 3 ln(dimensions) and half of it, so the paper's 9 and 4 in six
    dimensions. A collapsed search restarts from a random point.
    """

    batch: int | None = None
    parents: int | None = None
    sigma: float = 0.3

    def __post_init__(self) -> None:
        checks.counts(self, batch=_SMALLEST_GENERATION, parents=1)
        if self.batch and self.parents and 2 * self.parents > self.batch:
            raise TuningError(
                f"CMAES's parents ({self.parents}) can be at most half its batch ({self.batch})."
            )
        if not 0 < checks.number("CMAES's sigma", self.sigma) <= 1:
            raise TuningError(
                f"CMAES's sigma is a share of each range, above 0 and up to 1, not {self.sigma}."
            )

    def propose(self, search: Search) -> Contest:
        run = self._caught_up(search) if search.steps else None
        if run is None or run.collapsed(search.steps[-1]):
            run = _Run(self._start(search), self.sigma)
        search.cache["run"] = run
        # A generation is ranked within itself, so each can take the next instances, and all get their say.
        fresh = len(search.settings.instances) > search.tests_per_vector
        return Contest(run.ask(), keep=run.state["parents"], fresh=fresh, state=run.state)

    def _start(self, search: Search) -> dict[str, Any]:
        if search.steps:
            state = search.state | {"centre": search.sample(1)[0].tolist()}
        else:
            usual = min(4 + int(3 * math.log(len(search.space))), search.room // 4)
            size = self.batch or max(usual, _SMALLEST_GENERATION, 2 * (self.parents or 0))
            centres = [search.candidates[number].point.tolist() for number in search.starts[:1]]
            centre = centres[0] if centres else [0.5] * len(search.space)
            state = {"size": size, "parents": self.parents or size // 2, "centre": centre}
        return state | {"since": len(search.steps), "seed": int(search.rng.integers(2**53))}

    def _caught_up(self, search: Search) -> "_Run":
        """The run with every ranking told. After a resume, its generations are played through again."""
        run = search.cache.get("run")
        if run is None:
            run = _Run(search.state, self.sigma)
        for step in search.steps[run.state["since"] + run.generation :]:
            run.tell(step)
        return run


@contextmanager
def _silenced() -> Iterator[None]:
    """cma has one verbosity for the whole process, which each new strategy sets. A target may use cma too."""
    from cma.utilities import utils

    before, utils.global_verbosity = utils.global_verbosity, _SILENT
    try:
        yield
    finally:
        utils.global_verbosity = before


class _Run:
    """One strategy, from its start to its collapse."""

    @_silenced()
    def __init__(self, state: dict[str, Any], sigma: float) -> None:
        import cma

        self.state, self.generation = state, 0
        self._dimensions = len(state["centre"])
        self._asked: np.ndarray | None = None
        rng = np.random.default_rng(state["seed"])
        options = {
            "bounds": [0, 1],
            "popsize": state["size"],
            "CMA_mu": state["parents"],
            "CMA_mirrors": 0,  # mirroring and the alternative to CSA draw from numpy's global generator
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "seed": np.nan,
            "randn": lambda *shape: rng.standard_normal(shape),
            "signals_filename": "",
            "verbose": _SILENT,
        }
        centre = [*state["centre"], 0.5][: max(2, self._dimensions)]  # cma fails in one bounded dimension
        self._strategy = cma.CMAEvolutionStrategy(centre, sigma, options)

    @_silenced()
    def ask(self) -> np.ndarray:
        if self._asked is None:
            self._asked = np.array(self._strategy.ask())
        return self._asked[:, : self._dimensions]

    @_silenced()
    def tell(self, step: Step) -> None:
        # The recorded points count: another processor or version of cma may have drawn others just now.
        self.ask()[:] = step.points
        places = {candidate: place for place, candidate in enumerate(step.ranking)}
        ranks = [places[entrant] + order / len(step.entrants) for order, entrant in enumerate(step.entrants)]
        self._strategy.tell(list(np.array(self._asked)), ranks)
        self._asked, self.generation = None, self.generation + 1

    def collapsed(self, last: Step) -> bool:
        widest = self._strategy.stds[: self._dimensions].max()
        return len(last.ranking) == 1 or widest < 1e-8 or self._strategy.condition_number > 1e12
