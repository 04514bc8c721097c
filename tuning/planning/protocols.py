"""What tuners and estimators are, what they are shown, and what they answer."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.core import failures, scores
from tuning.core.candidate import Candidate
from tuning.core.earlier import Earlier
from tuning.core.history import History
from tuning.core.observations import Observations, TestTable
from tuning.core.scores import Table
from tuning.core.selection import Predictions, Selector
from tuning.core.settings import Settings
from tuning.core.step import Step
from tuning.planning import capping
from tuning.space import Space


@dataclass(frozen=True)
class Contest:
    """A request for a ranking. It comes back in `Search.steps`."""

    points: Any  # vectors to enter, as rows in the unit cube
    again: Sequence[int] = ()  # known candidates to enter too; a capped test of theirs may be run again
    rivals: Sequence[int] = ()  # known candidates that are only compared against
    keep: int = 1  # how many of the best must be told from the rest
    fresh: bool = False  # move on to unused seeds and the next instances, instead of the last contest's
    favourites: Sequence[int] = ()  # known candidates that a model thinks best; they lead, untested further
    state: Any = None  # small and JSON-like; it comes back as `Search.state`
    # If each entrant gets one test, they take these instances in turn. Each entry has a new seed.
    instances: Sequence[int] = ()
    # When time is tuned: what a model expects the best vector to need on an instance of median hardness.
    best_time: float | None = None


@dataclass(frozen=True)
class Search:
    """The study as a tuner sees it. Candidates are known by their numbers. Treat it all as read-only."""

    _history: History
    rng: np.random.Generator  # this step's own: the only randomness that a tuner may use
    tests_per_vector: int
    room: int  # new vectors that the rest of the search can afford at that rate
    cache: dict[str, Any]  # for whatever is costly to rebuild; it is empty after a resume
    demand: int = 0  # new vectors that it would take to keep the workers busy; 0 in a reproducible study

    @property
    def settings(self) -> Settings:
        return self._history.settings

    @property
    def observations(self) -> Observations:
        """The table of tests. Only its `seen` tests have a result."""
        return self._history.observations

    @property
    def earlier(self) -> Earlier:
        return self._history.earlier

    @property
    def selector(self) -> Selector:
        """How the study will choose among predictions, if it has trade-offs."""
        return Selector(self.observations, self._history.stage.validation)

    @property
    def share_spent(self) -> float:
        """Of the budget that is nearest to its end."""
        return self._history.stage.budget.share(self._history.spent)

    @property
    def space(self) -> Space:
        return self.settings.space

    @property
    def steps(self) -> Sequence[Step]:
        """This tuner's contests so far, each with its `points`, `entrants` and, once over, `ranking`."""
        return self._history.contests

    @property
    def state(self) -> Any:
        return self.steps[-1].state if self.steps else None

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self._history.candidates

    @property
    def incumbent(self) -> int:
        """The best candidate so far. There is one from the end of the first contest."""
        if self._history.incumbent is None:
            raise LookupError("There is no incumbent until a contest has its ranking.")
        return self._history.incumbent

    @property
    def starts(self) -> list[int]:
        """The starting vectors and the best earlier ones, if they work; best first once they are ranked."""
        numbers = (number for step in self._history.starts for number in step.ranking or step.entrants)
        return [number for number in dict.fromkeys(numbers) if self.candidates[number].works]

    def table(self, steps: Sequence[Step] | None = None) -> TestTable:
        """The tests of some contests, by default of all, with those that are still out."""
        numbers = [n for step in (self.steps if steps is None else steps) for n in step.tests]
        return self.rows(filter(self.observations.is_current, numbers))

    def rows(self, numbers: Iterable[int]) -> TestTable:
        """The tests that have these numbers."""
        return self.observations.columns([self._history.tests[number] for number in numbers])

    def costs(self, numbers: Iterable[int]) -> np.ndarray:
        """What these tests have taken from a budget of time; zeros if there is none."""
        return np.array([self._history.cost(self._history.tests[number]) for number in numbers])

    def to_rerun(self, promising: Iterable[int], slow: Iterable[int]) -> list[int]:
        """Capped vectors to enter `again`: a promising one, and two whose limits have risen since."""
        history = self._history
        outgrown = capping.outgrown(history, slow, history.pairs.known)[:2]
        return [number for number, _ in [*capping.reruns(history, promising), *outgrown]]

    def losses(self, candidates: Sequence[int]) -> np.ndarray:
        """Utilities, lower being better, with failures penalised and instance effects removed."""
        return scores.utilities(self.observations, candidates)

    def excused(self, candidates: Sequence[int]) -> np.ndarray:
        """Whether each one's failures are put down to chance, since tests fail as often everywhere else."""
        return ~failures.risk(self.observations, candidates).charged

    def tested(self, params: Params) -> bool:
        """Whether a vector has a test, which may still be out."""
        (number,), new = self._history.candidates.enter([params])
        return not new and bool(self.candidates[number].tests)

    def sample(self, count: int) -> np.ndarray:
        """Independent uniform points among those allowed."""
        return np.array([self.space.draw(self.rng) for _ in range(count)])

    def hypercube(self, count: int) -> np.ndarray:
        """A Latin hypercube, with a random allowed point in place of each forbidden one."""
        space = self.space
        cells = self.rng.permuted(np.tile(np.arange(count), (len(space), 1)), axis=1).T
        points = (cells + self.rng.random(cells.shape)) / count
        return np.array([p if space.allows(space.decode(p)) else space.draw(self.rng) for p in points])


@runtime_checkable
class Tuner(Protocol):
    """A tuner holds settings only, so one object serves any number of studies.

    Four attributes are optional: `estimator`, its default (else `Repeat(5)`); `widens`, true to have that
    default give more tests until every instance has one; `final_share`, the share of the search that goes
    to the final race (else a tenth; at least a fifth when time is tuned); and `asynchronous`,
    true to be asked while contests are still open.
    """

    def propose(self, search: Search) -> Contest | None:
        """The next contest, or None if nothing is left to try with the results so far."""


@runtime_checkable
class Predictor(Protocol):
    """A tuner with a model may have this method too. A study with trade-offs then chooses by it."""

    def predict(self, search: Search, candidates: Sequence[int]) -> Predictions: ...


@runtime_checkable
class Judge(Protocol):
    """A tuner with a model may have this method. The final race then ranks by it, unless a run goes wrong."""

    def rank(self, search: Search, candidates: Sequence[int]) -> list[int]:
        """The candidates, best first, by all the tests so far."""


@dataclass(frozen=True)
class Progress:
    vectors: int  # that the tuner has proposed so far
    improvements: Sequence[int]  # what `vectors` was at each new incumbent
    instances: int = 0  # to tune on
    quantile: float | None = None  # the utility; None for the mean


@dataclass(frozen=True)
class Race:
    """A contest under way. Every entrant's k-th test has the same instance and seed."""

    counts: list[int]  # the tests that each entrant has
    most: int  # and may have
    keep: int  # how many of entrants and rivals together must be told from the rest
    table: Callable[[], Table]  # the losses so far: rows for the entrants, then for the rivals


@runtime_checkable
class Estimator(Protocol):
    def tests(self, progress: Progress) -> float:
        """The most tests that a vector gets in the next contest. It is rounded half up."""

    def allot(self, race: Race) -> Sequence[int]:
        """How many tests each entrant should have in all. The contest ends when none is to get more."""


def check_estimator(name: str, estimator: object) -> None:
    if isinstance(estimator, type) or not isinstance(estimator, Estimator):
        raise TuningError(f"{name} must be an estimator such as Repeat(5), not {estimator!r}.")


def check_contest(contest: Contest, tuner: Tuner, search: Search) -> None:
    """Name the mistakes that a new tuner can make."""
    name, size = type(tuner).__name__, len(search.space)
    if not isinstance(contest, Contest):
        raise TuningError(f"{name}.propose must return a Contest or None, not {contest!r}.")
    points = np.array(contest.points, dtype=float)
    if points.size and (points.shape[1:] != (size,) or not np.isfinite(points).all()):
        raise TuningError(f"{name}'s points must be rows of {size} finite numbers, not {contest.points!r}.")
    if not points.size and not len(contest.again):
        raise TuningError(f"{name} posed a contest without entrants. It needs one even if search.room is 0.")
    if unknown := [
        n
        for n in (*contest.again, *contest.rivals, *contest.favourites)
        if not 0 <= n < len(search.candidates)
    ]:
        raise TuningError(f"{name} named the unknown candidate {unknown[0]!r}.")
    count = len(search.settings.instances)
    if unknown := [index for index in contest.instances if index not in range(max(1, count))]:
        raise TuningError(f"{name} named instance {unknown[0]!r}, but there are {count} to tune on.")
    try:
        json.dumps(contest.state)
    except TypeError as error:
        raise TuningError(f"{name}'s state must be fit for JSON: {error}.") from None
