"""`python -m experiments bench importance`"""

import dataclasses
import itertools
import warnings
from typing import Annotated, Any

import numpy as np
from typer import Option

import tuning
from experiments.sensitivity import FUNCTIONS, Known
from tuning import survey
from tuning._base.progress import progress_bar

_DESIGNS = ("survey", "NoisyKriging", "SPO", "CMAES", "REVAC", "RandomSearch")
_ALLOWED = 0.1


def main(
    function: Annotated[list[str] | None, Option(help=f"Any of {', '.join(FUNCTIONS)}.")] = None,
    design: Annotated[list[str] | None, Option(help="survey, or a tuner's class name.")] = None,
    budget: int = 600,
    repeats: int = 10,
    first_seed: int = 1,
    idle: Annotated[int, Option(help="More parameters that have no effect.")] = 0,
    optuna: Annotated[bool, Option(help="Its fANOVA takes half a minute a study.")] = True,
    noise: Annotated[bool, Option(help="Instead, count how often pure noise shows a pattern.")] = False,
) -> None:
    """Compare the landscape's shares and Optuna's importances, from the same tests, with Sobol's indices.

    An error is the largest over all main and total shares. Optuna's figures sum to 1, so they are held
    against the main or the total indices scaled to sum to 1, whichever is nearer.
    """
    designs = design or [name for name in _DESIGNS if name == "survey" or hasattr(tuning, name)]
    seeds = range(first_seed, first_seed + repeats)
    if noise:
        return _false_alarms(designs, budget, seeds, idle)
    columns = "Median", "Worst", "Under 0.1", "Dummy", "Covered", *("fANOVA", "PED-ANOVA") * optuna
    print(f"{'Function':12}{'Tests from':14}" + "".join(f"{column:>10}" for column in columns))
    for name, source in itertools.product(function or FUNCTIONS, designs):
        known, rows = FUNCTIONS[name]().widened(idle), []
        with progress_bar(repeats, f"studies of {name} by {source}") as advance:
            for seed in seeds:
                result = _study(source, known.target, known.space, budget, seed)
                rows.append([*_ours(known, result), *(_optunas(known, result) if optuna else ())])
                advance()
        errors, dummies, covered, *peers = np.array(rows).T
        print(
            f"{name:12}{source:14}{np.median(errors):10.3f}{errors.max():10.3f}"
            f"{f'{(errors < _ALLOWED).sum()}/{repeats}':>10}{dummies.max():10.3f}{covered.mean():10.0%}"
            + "".join(f"{np.median(peer):10.3f}" for peer in peers)
        )


def _study(design: str, target: Any, space: tuning.Space, budget: int, seed: int) -> tuning.Result:
    options: Any = {"budget": budget, "seed": seed, "progress": False}
    if design == "survey":
        return survey(target, space, **options)
    return tuning.tune(target, space, tuner=getattr(tuning, design)(), **options)


def _false_alarms(designs: list[str], budget: int, seeds: range, idle: int) -> None:
    """On noise that is each vector's own, that all vectors on a seed share, and that is mostly shared."""
    flat = dataclasses.replace(FUNCTIONS["bowl"]().widened(idle), function=lambda *values: 0.0, noise=1.0)
    for design, (own, shared) in itertools.product(designs, [(1, 0), (0, 1), (0.5, 1)]):

        def target(params: dict[str, float], seed: int, own: float = own, shared: float = shared) -> float:
            return own * flat.target(params, seed) + shared * np.random.default_rng(seed).standard_normal()

        found = sum(_study(design, target, flat.space, budget, seed).landscape().found for seed in seeds)
        print(f"{design:14}own noise {own:3}, shared {shared}: a pattern in {found} of {len(seeds)}")


def _ours(known: Known, result: tuning.Result) -> tuple[float, float, float]:
    """The largest error, the largest share of a dummy, and the share of nonzero truths in their intervals."""
    importance = result.landscape().importance()
    shares = [importance[name] for name in known.space]
    found, low, high = (
        np.array([getattr(share, kind + end) for kind in ("main", "total") for share in shares])
        for end in ("", "_low", "_high")
    )
    truth = np.array([*known.main, *known.total])
    dummy = max(share.total for share, total in zip(shares, known.total, strict=True) if not total)
    return np.abs(found - truth).max(), dummy, ((low <= truth) & (truth <= high))[truth > 0].mean()


def _optunas(known: Known, result: tuning.Result) -> list[float]:
    import optuna
    from optuna import importance

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: Any = known.space
    ranges: Any = {name: optuna.distributions.FloatDistribution(p.low, p.high) for name, p in space.items()}
    study = optuna.create_study()
    study.add_trials(
        optuna.trial.create_trial(params=test.params, distributions=ranges, value=test.value)
        for test in result.tests
    )
    truths = [np.array(indices) / sum(indices) for indices in (known.main, known.total) if sum(indices)]
    errors = []
    with warnings.catch_warnings(action="ignore"):  # of evaluators that are experimental
        for evaluator in (
            importance.FanovaImportanceEvaluator(seed=0),
            importance.PedAnovaImportanceEvaluator(),
        ):
            shares = importance.get_param_importances(study, evaluator=evaluator)
            errors.append(min(np.abs([shares[name] for name in space] - truth).max() for truth in truths))
    return errors
