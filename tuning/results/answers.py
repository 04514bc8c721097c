"""The first screen, in words: what to use, how much better it is, what mattered, and what to do next.

The terminal, a notebook, the report and the live page all show these same sentences.
"""

import math
from typing import NamedTuple

from tuning._base.display import Block
from tuning._base.text import counted, interval, percent, show
from tuning.results import summary
from tuning.results.commands import Commands
from tuning.results.findings import Findings
from tuning.results.result import ResultData
from tuning.results.verdict import Verdict


class Answer(NamedTuple):
    figure: str  # a few words, for a tile
    sentence: str  # the whole answer


def caution(result: ResultData, findings: Findings) -> str:
    """Why the winner should not simply be used."""
    if not result.finished:
        return ""
    verdict = Verdict.of(result)
    if verdict.fulfilment == "not met" and all(one.feasible is False for one in result.front):
        return "No vector was found that meets the requirements. The values below came nearest."
    of_defaults = {
        "nothing beat them": "Keep the defaults: nothing beat them.",
        "worse": "Keep the defaults: they did better than the winner on new seeds.",
        "fails more often": "Keep the defaults: the winner failed more often on new seeds.",
        "unsure": "The winner is not clearly better than the defaults.",
    }
    first = "" if verdict.missed_by_defaults else of_defaults.get(verdict.against_defaults, "")
    return f"{first} {findings.runner_up}".strip()


def heading(result: ResultData, findings: Findings) -> str:
    """For the table of values."""
    if not result.finished:
        return "The best values so far"
    if len(result.front) > 1:
        return "Choose one of these trade-offs"
    return "The winner of the search" if caution(result, findings) else "Use the tuned values"


def how_good(result: ResultData) -> Answer | None:
    """The gain over the defaults or, if there is none to give, the winner's utility."""
    verdict, estimate, baseline = Verdict.of(result), result.estimate, result.baseline
    if estimate is None or result.settings.further_objectives:
        return None
    name, unit, kind = summary.quantity(result.settings), summary.unit(result), verdict.against_defaults
    unseen = result.settings.test_instances and not result.settings.overlap
    source = f"{counted(estimate.n)} on {'unseen instances' if unseen else 'new seeds'}"
    if estimate.scope == "exact":
        source = f"{counted(estimate.n)}, which leave nothing to chance"
    if kind not in ("better", "worse", "unsure") or baseline is None or result.gain is None:
        figure = show(estimate.utility) + unit
        sentence = f"Their {name} is {figure}{_ends(*estimate.with_interval[1:])}, in {source}."
        return Answer(
            figure, f"{sentence} {summary.against_defaults(result) if 'fails' in kind else ''}".strip()
        )
    gain, low, high = share if (share := result.relative_gain) else result.gain.with_interval
    side, ends = ("better", (low, high)) if gain >= 0 else ("worse", (-high, -low))
    amount = percent(abs(gain), high - low) if share else show(abs(gain)) + unit
    sure = _ends(*ends, is_share=bool(share))
    figure = f"{result.speedup.ratio:.3g} times as fast" if result.speedup else f"{amount} {side}"
    return Answer(
        "No clear gain" if kind == "unsure" else figure,
        f"They {'look' if kind == 'unsure' else 'are'} {amount} {side} than the defaults{sure}: a {name} of "
        f"{show(estimate.utility)}{unit} against {show(baseline.utility)}{unit}, in {source}.",
    )


def _ends(low: float, high: float, is_share: bool = False) -> str:
    if low == high:
        return ""
    if not math.isfinite(high - low):
        return " (the tests are too few for an interval)"
    if is_share:
        return f" (95% interval: {percent(low, high - low)} to {percent(high, high - low)})"
    return f" (95% interval: {interval(low, low, high).partition('(')[2]}"


def next_step(result: ResultData, findings: Findings, commands: Commands) -> tuple[str, str]:
    """One sentence, and the command that it leads to if there is one."""
    action, sentence = findings.next_step
    match action:
        case "test":
            return sentence, commands.test()
        case "reuse":
            return sentence, commands.reuse(result.path)
        case "extend":
            budgets = result.history.stage.budget.keywords()
            return sentence, commands.extend(
                {name: math.ceil(2 * one) if one > 1 else 2 * one for name, one in budgets.items()}
            )
    return sentence, ""


def first_screen(result: ResultData, findings: Findings, commands: Commands) -> list[Block]:
    table, answer = summary.vectors(result), how_good(result)
    sentence, command = next_step(result, findings, commands)
    lines = [
        answer.sentence if answer else "",
        findings.mattered[0] and f"What mattered: {findings.mattered[0]}. {findings.mattered[1]}".strip(),
        f"Next: {sentence}{':' if command else '.'} {command}".strip() if sentence else "",
    ]
    return [caution(result, findings), f"{heading(result, findings)}:" if table else "", *table, *lines]
