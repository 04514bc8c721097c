"""A result in words and tables, for a terminal and for a notebook."""

import html
import math
from collections import Counter
from typing import Any

from tuning import labels
from tuning.space import Real
from tuning.statistics.digits import figure, interval
from tuning.statistics.estimate import Estimate

Rows = list[list[str]]  # the first is the heading
Block = str | Rows

_MOST_INSTANCES = 30


def show(value: Any, spread: float = math.inf) -> str:
    """A parameter's value or an instance, on one line. A narrow `spread` gives a number more digits."""
    text = figure(value, spread) if isinstance(value, float) else labels.label(value)
    return text if text.isprintable() else repr(text)


def aim_of(quantile: float | None) -> str:
    """The name of a study's utility."""
    return {None: "mean", 0.5: "median"}.get(quantile) or f"{quantile:g} quantile"


def headline(result: Any) -> str:
    setup = result.setup
    progress = "" if result.finished else f" of {result.budget} so far"
    return (
        f"{setup.tuner['name']}, {len(result.tests)} tests{progress}, seed {setup.seed}; "
        f"a {'higher' if setup.maximize else 'lower'} {aim_of(setup.quantile)} is better."
    )


def blocks(result: Any) -> list[Block]:
    """The sentences and tables that describe a Result."""
    setup = result.setup
    parts: list[Block] = [headline(result)]
    if result.best:
        vectors = {"Tuned" if result.finished else "Best so far": result.best, "Defaults": setup.defaults}
        vectors = {title: params for title, params in vectors.items() if params is not None}
        rows = [
            [show(name), *(show(p[name], _range(parameter)) if name in p else "-" for p in vectors.values())]
            for name, parameter in setup.space.items()
        ]
        parts.append([["Parameter", *vectors], *rows])
    parts += validation(result)
    if failed := Counter(test.error.partition("\n")[0] for test in result.tests if test.error):
        cause = failed.most_common(1)[0][0]
        parts.append(
            f"{failed.total()} of all {len(result.tests)} tests failed. The most common cause: {cause}"
        )
    return parts


def _range(parameter: Any) -> float:
    return (
        parameter.high - parameter.low
        if isinstance(parameter, Real) and not parameter.dependent
        else math.inf
    )


def validation(result: Any) -> list[Block]:
    """How the winner and the defaults did on the tests that checked them."""
    return _estimates(result, aim_of(result.setup.quantile)) + _instances(result)


def _estimates(result: Any, aim: str) -> list[Block]:
    winner, defaults = result.checks
    if not winner:
        return [
            "No estimate: " + ("validation was 0." if result.finished else "the winner is not validated yet.")
        ]
    setup = result.setup
    source = "Fresh seeds"
    if setup.test_instances:
        source = "Unseen instances"
    elif setup.deterministic:
        source = "Exact values" if len(winner) >= len(setup.instances) else "Some instances"
    extra = [aim.capitalize()] if aim.endswith("quantile") else []
    rows = [[source, "Mean (95% interval)", "Median (95% interval)", *extra, "Worst", "Tests", "Failed"]]
    for title, estimate, tests in (
        ("Tuned", result.estimate, winner),
        ("Defaults", result.baseline, defaults),
    ):
        if estimate is not None:
            figures = [*([estimate.utility] if extra else []), estimate.worst, estimate.n, estimate.failures]
            rows.append([title, _mean(estimate), _median(estimate), *map(show, figures)])
        elif tests:
            rows.append([title, *["-"] * (3 + len(extra)), str(len(tests)), str(len(tests))])
    parts: list[Block] = [rows]
    if any(test.value is None for test in winner + defaults):
        parts.append("Failed tests are left out of these figures.")
    if winner == defaults:
        parts.append("Nothing beat the defaults.")
    elif (gain := result.gain) is not None:
        verdict = (
            "" if gain.low > 0 else " The defaults did better." if gain.high < 0 else " It may be chance."
        )
        parts.append(f"Mean gain over the defaults: {_mean(gain)}.{verdict if aim == 'mean' else ''}")
    return parts


def _instances(result: Any) -> list[Block]:
    table = result.by_instance
    if len(table) < 2:
        return []
    width = 2 if result.setup.defaults is None else 3
    rows = [
        [show(instance), *("failed" if one is None else show(one.utility) for one in estimates)][:width]
        for instance, *estimates in table[:_MOST_INSTANCES]
    ]
    more = [f"{len(table) - len(rows)} more instances are in by_instance."] if len(table) > len(rows) else []
    return [[["Instance", "Tuned", "Defaults"][:width], *rows], *more]


def _mean(estimate: Estimate) -> str:
    return interval(estimate.mean, estimate.low, estimate.high)


def _median(estimate: Estimate) -> str:
    return interval(estimate.median, estimate.median_low, estimate.median_high)


def as_text(parts: list[Block]) -> str:
    def table(rows: Rows) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    return "\n\n".join(part if isinstance(part, str) else table(part) for part in parts)


def as_html(parts: list[Block]) -> str:
    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    def table(rows: Rows) -> str:
        body = "".join(f"<tr>{cells('td', row)}</tr>" for row in rows[1:])
        return f"<table><thead><tr>{cells('th', rows[0])}</tr></thead><tbody>{body}</tbody></table>"

    # The classes keep a notebook's MathJax from reading a user's dollar signs.
    content = "".join(cells("p", [part]) if isinstance(part, str) else table(part) for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'
