"""A result's front, requirements and side metrics in words and tables."""

from collections.abc import Sequence

from tuning._base.display import Block, Table
from tuning._base.records import Test
from tuning._base.text import counted, interval, listed, show
from tuning.models.estimate import Estimate
from tuning.models.intervals import share_margins
from tuning.results.result import ResultData
from tuning.results.verdict import Verdict

MOST_ROWS = 20  # of metrics, in a terminal


def mean_of(estimate: Estimate | None) -> str:
    return "-" if estimate is None else interval(estimate.mean, estimate.low, estimate.high)


def utility_of(estimate: Estimate | None) -> str:
    return interval(estimate.utility, estimate.utility_low, estimate.utility_high) if estimate else "-"


def front(result: ResultData) -> list[Block]:
    """Each trade-off's estimates, and the defaults'."""
    settings = result.settings
    names = [objective.name for objective in settings.objectives]

    def row(title: str, estimates: dict[str, Estimate], tests: list[Test], note: str) -> list[str]:
        cells = [(utility_of if name in names else mean_of)(estimates.get(name)) for name in settings.needed]
        return [title, *cells, str(len(tests)), str(sum(test.failed for test in tests)), note]

    titles = [f"{show(name)} (95% interval)" for name in settings.needed]
    rows = [["Trade-off", *titles, "Tests", "Failed", "Note"]]
    for place, one in enumerate(result.front):
        notes = [
            "the compromise" if one.params == result.best else "",
            f"ties with {_numbered(one.ties)}" if one.ties else "",
            f"did worse than {_numbered(one.dominated_by)}" if one.dominated_by else "",
            {True: "", None: "may miss a requirement", False: "misses a requirement"}[one.feasible],
        ]
        rows.append(row(str(place + 1), one.estimates, one.tests, "; ".join(filter(None, notes))))
    if result.checks[1]:
        rows.append(row("Defaults", result.baselines, result.checks[1], ""))
    words = compromise(result)
    if any(one.ties for one in result.front):
        words += " Two vectors tie if their tests cannot tell them apart in any objective."
    if any(one.dominated_by for one in result.front):
        words += (
            " One did worse than another if its figures are better in no objective, and clearly worse in one."
        )
    if any(test.failed for one in result.front for test in one.tests):
        is_priced = settings.penalty is not None
        words += (
            " A failed test counts as the penalty." if is_priced else " The figures leave failed tests out."
        )
    return [Table.of(*rows), words]


def _numbered(places: Sequence[int | str]) -> str:
    return listed([f"the {place}" if isinstance(place, str) else str(place + 1) for place in places])


def compromise(result: ResultData) -> str:
    """Which vector of the front `best` is, or why there is no other."""
    if len(result.front) > 1 and all(one.feasible is False for one in result.front):
        return "No vector was found that meets the requirements. These came nearest."
    if len(result.front) > 1:
        place = [one.params for one in result.front].index(result.best)
        return (
            f"Trade-off {place + 1} is the compromise, result.best: "
            "in the search it balanced the objectives best."
        )
    if result.front[0].feasible is False:
        return "The search found no trade-off: this vector came nearest to the requirements."
    among = " within the requirements" if result.settings.requirements else ""
    return f"The search found no trade-off: one vector{among} seemed best in all objectives."


def side_metrics(result: ResultData, most: int = MOST_ROWS) -> list[Block]:
    """The winner's and the defaults' means of the metrics that no other table has."""
    settings = result.settings
    shown = settings.needed if settings.further_objectives else [settings.objective]
    measured = result.estimates | result.baselines
    names = [name for name in result.metrics if name not in shown and name in measured]
    if not names:
        return []
    winner, defaults = result.checks
    sides = {"Compromise" if settings.further_objectives else "Tuned": (result.estimates, winner)}
    sides |= {"Defaults": (result.baselines, defaults)} if defaults else {}

    def cell(estimate: Estimate | None, tests: list[Test]) -> str:
        """The mean of a metric that only some runs give, such as the time to a solution, flatters."""
        if estimate is not None and estimate.n < len(tests):
            return f"{mean_of(estimate)} in {estimate.n} of {len(tests)} tests"
        return mean_of(estimate)

    rows = [
        [show(name), *(cell(estimates.get(name), tests) for estimates, tests in sides.values())]
        for name in names[:most]
    ]
    more = len(names) - len(rows)
    heading = ["Metric", *(f"{title}: mean (95% interval)" for title in sides)]
    return [Table("", heading, rows, f"{more} more metrics are in result.estimates." if more else "")]


def requirements(result: ResultData) -> list[Block]:
    """Whether the winner meets each requirement, and whether the defaults miss one."""
    settings, sentences = result.settings, list[Block]()
    if not result.finished and settings.requirements:
        return [f"Required: {listed(list(map(str, settings.requirements)))}."]
    who = "The compromise" if settings.further_objectives else "The winner"
    verdict = Verdict.of(result)
    has_others = any(one.feasible is not False for one in result.front)
    for requirement in settings.requirements:
        estimate, state = result.estimates.get(requirement.name), verdict.requirements[requirement.name]
        low, high = requirement.bounds
        found = f"{who} has {mean_of(estimate)}"
        if estimate is None:
            words = f"Requirement not checked: {requirement}. No validation test has measured it."
        elif state == "met" and estimate.mean in (low, high) and estimate.scope != "exact":
            count = estimate.n - estimate.failures
            words = (
                f"Requirement met in {'all ' if count > 1 else 'its '}{counted(count, 'validation test')}: "
                f"{requirement}. "
                f"So few cannot rule out a miss in up to {share_margins(0, count)[1]:.0%} of runs."
            )
        elif state == "met":
            words = f"Requirement met: {requirement}. {found}."
        elif state == "not met" and has_others:
            words = f"Requirement NOT met: {requirement}. {found}. Choose another trade-off."
        elif state == "not met":
            words = f"Requirement NOT met: {requirement}. No vector was found that meets all bounds. {found}."
        elif low <= estimate.low and estimate.high <= high:
            words = f"Requirement unsure: {requirement}. {found}, but that leaves out its tests that failed."
        else:
            words = (
                f"Requirement unsure: {requirement}. {found}, which reaches beyond the bound. "
                "A larger budget or validation would narrow that interval."
            )
        if requirement.name in verdict.missed_by_defaults and result.best != settings.defaults:
            words += " The defaults miss it."
        sentences.append(words)
    return sentences
