"""`evaluate` and `estimate`: tests of given vectors, outside any study."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.api import arguments
from tuning.api.evaluation import Evaluation
from tuning.api.evaluator import Evaluator, check_size, task_of
from tuning.core import pairs
from tuning.core.objectives import only_objective_of
from tuning.execution import Target
from tuning.models.estimate import Estimate

_TESTS = 50


@checks.spellchecked
def evaluate(
    target: Target,
    vectors: Mapping[str, Mapping[str, Any]],
    *,
    tests: int | None = None,
    seed: int | None = None,
    instances: Any = None,
    objective: str | None = None,
    maximize: bool = False,
    utility: str | float = "mean",
    penalty: float | None = None,
    deterministic: bool = False,
    workers: Any = 1,
    timeout: float | None = None,
    path: str | PathLike[str] | None = None,
    accept_changed_target: bool = False,
    progress: bool = True,
) -> Evaluation:
    """Test named vectors, such as `{"old": a, "new": b}`, on the same instances and seeds.

    Each gets `tests` tests, which take the instances in turn: by default 50, or one for each instance if that
    is more. With `path`, every test is stored, and a later call runs only those that are missing.
    """
    keywords = dict(locals())
    del keywords["target"], keywords["workers"]
    is_named = isinstance(vectors, Mapping) and all(isinstance(name, str) for name in vectors)
    if not is_named or not vectors or not all(isinstance(one, Mapping) for one in vectors.values()):
        example = "{'old': {'rate': 0.1}, 'new': {'rate': 0.3}}"
        raise TuningError(
            f"vectors must be a dict from names to vectors, such as {example}, not {vectors!r:.200}."
        )
    settings, runner = task_of("evaluate", target, workers, progress, **keywords)
    visits = max(1, len(settings.instances))
    count = max(_TESTS, visits) if tests is None else checks.whole("tests", tests, 1)
    count = min(count, visits) if settings.deterministic else count
    check_size(count * len(vectors))
    named = {name: dict(params) for name, params in vectors.items()}
    with Evaluator(settings, runner, path) as evaluator:
        evaluator.check_target(named, accept_changed_target)
        ended = evaluator.run(
            named, pairs.fresh_tests({}, count, evaluator.settings.seed, settings.instances)
        )
        return Evaluation(ended, evaluator.settings, evaluator.target_check)


@checks.spellchecked
def estimate(
    target: Target,
    params: Mapping[str, Any],
    *,
    tests: int = _TESTS,
    seed: int | None = None,
    instances: Any = None,
    objective: str | None = None,
    maximize: bool = False,
    utility: str | float = "mean",
    penalty: float | None = None,
    workers: Any = 1,
    timeout: float | None = None,
    progress: bool = True,
) -> Estimate:
    """Measure one vector with `tests` tests, which take the instances in turn. `evaluate` compares several.

    Two calls with one `seed` make the same tests, and a study with that seed draws its own independently.
    """
    keywords = dict(locals())
    if not isinstance(keywords.pop("params"), Mapping):
        raise TuningError(f"params must be a dict from parameter names to values, not {params!r}.")
    only_objective_of("estimate", objective, maximize, penalty, arguments.target_of(target, objective))
    found = evaluate(vectors={"": params}, **keywords).estimates[""]
    assert found is not None  # If every test fails, `evaluate` raises.
    return found
