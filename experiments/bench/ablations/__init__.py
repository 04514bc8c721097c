"""`python -m experiments bench ablations`"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from threadpoolctl import threadpool_limits
from typer import Option

from experiments.bench.ablations.benchmarks import BENCHMARKS, Benchmark
from experiments.bench.ablations.studies import Cache, Outcome
from experiments.bench.ablations.switches import SWITCHES
from experiments.bench.tuners import chosen
from experiments.options import FirstRepeatOption
from tuning._base.progress import progress_bar


def loss(benchmark: Benchmark, pairs: Sequence[tuple[Outcome, Outcome]]) -> str:
    """What the second of each pair loses against the first, with a 95% paired t-interval."""
    from scipy import stats

    losses = np.array([[outcome.loss for outcome in pair] for pair in pairs])
    changes = np.diff(100 * losses if benchmark.counts_wrong_winners else np.log(losses)).ravel()
    figures = changes.mean() + stats.t.ppf(0.975, len(changes) - 1) * stats.sem(changes) * np.array(
        [0, -1, 1]
    )
    if benchmark.counts_wrong_winners:
        return "{:.0f} → {:.0f}: {:+.0f} points ({:+.0f} to {:+.0f})".format(*losses.sum(0), *figures)
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp(figures))


def main(
    off: Annotated[list[str] | None, Option(help=f"Any of {', '.join(SWITCHES)}.")] = None,
    together: Annotated[bool, Option(help="Switch them off at once, and not in turn.")] = False,
    benchmark: Annotated[
        list[str] | None, Option(help=f"Any of {', '.join(BENCHMARKS)}; else those where each can act.")
    ] = None,
    effort: Annotated[float, Option(min=0, help="Times each benchmark's usual number of seeds.")] = 1,
    first_repeat: FirstRepeatOption = 1,
    out: Annotated[Path, Option(help="For the cached studies.")] = Path("results/ablations"),
) -> None:
    """Switch heuristics off, and report what the benchmarks lose against the same seeds with them on."""
    names = chosen("--off", off, SWITCHES)
    only = chosen("--benchmark", benchmark, BENCHMARKS) if benchmark else []
    rows = [
        (group, name)
        for group in ([names] if together else [[name] for name in names])
        for name in only or dict.fromkeys(one for switch in group for one in SWITCHES[switch].benchmarks)
    ]
    cache = Cache(out)
    print("| Switched off | Benchmark | Measure | Difference, or ratio | Studies changed |")
    print("|---|---|---|---|--:|")
    with threadpool_limits(1), progress_bar(len(rows), "ablations") as advance:
        for group, name in rows:
            one = BENCHMARKS[name]
            seeds = range(first_repeat, first_repeat + max(2, math.ceil(effort * one.seeds)))
            pairs = [
                (cache.outcome([], name, task, seed), cache.outcome(group, name, task, seed))
                for task in one.tasks
                for seed in seeds
            ]
            changed = sum(before.history != after.history for before, after in pairs)
            cells = ", ".join(group), name, one.measure, loss(one, pairs), f"{changed} of {len(pairs)}"
            print(f"| {' | '.join(cells)} |", flush=True)
            advance()
