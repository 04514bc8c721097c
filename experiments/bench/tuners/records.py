"""A finished tuning, and the JSON Lines files that hold such records."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from tuning import TuningError
from tuning._base.records import Params

BUDGETS = (100, 250, 500, 1_000)
LARGE_BUDGET, LARGEST_BUDGET = 5_000, 20_000  # beside irace alone; the second only on the cheap tasks
SMALL_BUDGET = 30  # for the comparison with random search alone
STORE = Path(__file__).with_name("peers.jsonl")


@dataclasses.dataclass(frozen=True)
class Tuning:
    tuner: str
    version: str
    task: str
    budget: int
    repeat: int  # the tuner's seed, and the block of fresh seeds behind the score
    score: float | None  # None if the tuner refused the budget
    winner: Params | None

    @property
    def key(self) -> tuple[str, str, int, int]:
        return self.tuner, self.task, self.budget, self.repeat


def require_stored(path: Path) -> None:
    """Refuse a report without its stored results, before any tuning is spent on it."""
    if not path.exists():
        raise TuningError(
            f"This benchmark needs stored results, but there is no {path}. An installed Evotune lacks them: "
            "run the benchmark in a clone of its repository."
        )


_Record = TypeVar("_Record", bound=Tuning)


def read_as(kind: type[_Record], path: Path) -> list[_Record]:
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    return [kind(**json.loads(line)) for line in lines if line.strip()]


def read(path: Path) -> list[Tuning]:
    return read_as(Tuning, path)


def append(path: Path, tunings: Sequence[Tuning]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(dataclasses.asdict(tuning), separators=(",", ":")) + "\n" for tuning in tunings]
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(lines))
