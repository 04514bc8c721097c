"""A result in words and tables, for a terminal and for a notebook."""

import functools
import math

from tuning._base.causes import by_cause
from tuning._base.display import Block, Table
from tuning._base.numerics import shielded
from tuning._base.records import Test
from tuning._base.text import (
    assignments,
    capitalised,
    counted,
    duration,
    interval,
    listed,
    printable,
    show,
    some_of,
    values_of,
)
from tuning.core import scores
from tuning.core.budget import UNLIMITED, Budget
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate
from tuning.results import metric_summary
from tuning.results.metric_summary import mean_of, utility_of
from tuning.results.result import ResultData
from tuning.results.verdict import Verdict
from tuning.space import Parameter, Real

_MOST_INSTANCES = 30
_BUSY_ENOUGH = 0.75
_SHORT_TEST = 0.05  # seconds
_FEWEST_PER_WORKER = 15  # tests
_SLOW_TEST = 3  # times the mean length

IGNORED_SEED = (
    "The target seems to ignore its seed: no seed changed a value, so these figures say nothing of other "
    "seeds. Pass the seed on to the algorithm or, if it uses no chance, set deterministic=True."
)


def aim_of(settings: Settings) -> str:
    """The name of a study's utility."""
    if settings.geometric:
        return "geometric mean"
    return {None: "mean", 0.5: "median"}.get(settings.quantile) or f"{settings.quantile:g} quantile"


def headline(result: ResultData) -> str:
    settings, aims = result.settings, []
    stages = result.history.stages
    total = stages[-1].wound_up_at if stages and stages[-1].is_wound_up else result.budget
    of = "" if total is None or total >= UNLIMITED else f" of {total}"
    progress = "" if result.finished else f"{of} so far"
    for one in settings.objectives:
        aim = aim_of(settings)
        if one.name == "time":
            aim = quantity(settings.on("time"))
        elif one.name != "value" or settings.further_objectives:
            aim += f" of {show(one.name)}"
        aims.append(f"a {'higher' if one.maximize else 'lower'} {aim}")
    return (
        f"{settings.tuner['name']}, {counted(len(result.tests))}{progress}, seed {settings.seed}; "
        f"{listed(aims)} {'are' if len(aims) > 1 else 'is'} better."
    )


def is_par10(settings: Settings) -> bool:
    """Whether a mean is that of times in which an unsolved test counts as ten timeouts."""
    return settings.timed and settings.price == 10 * (settings.timeout or math.nan)


def unit(result: ResultData) -> str:
    """To follow a value. A time that the target reports has the target's own unit, which is not known."""
    identity = result.settings.target or {}
    is_seconds = (
        not result.history.times.are_reported or result.settings.is_measured or "protocol" in identity
    )
    return " s" if result.settings.objective == "time" and is_seconds else ""


def quantity(settings: Settings) -> str:
    """The utility with the name of its metric, such as "mean value", "median time" or "PAR10"."""
    if is_par10(settings) and aim_of(settings) == "mean":
        return "PAR10"
    return f"{aim_of(settings)} {show(settings.objective)}"


def budget(limits: Budget, reported: bool) -> str:
    """Such as `500 tests or 8 h of wall time`. Times that the target has `reported` are in its own unit."""
    parts = limits.keywords()
    tests = [f"{parts.pop('budget')} tests"] if "budget" in parts else []
    times = [f"{time(name, amount, reported)} of {name.replace('_', ' ')}" for name, amount in parts.items()]
    return " or ".join(tests + times)


def time(name: str, amount: float, reported: bool, unit: str = " units") -> str:
    """An amount of wall time or compute time."""
    return show(amount) + unit if reported and name == "compute_time" else duration(amount)


def earlier(result: ResultData) -> list[Block]:
    """How many earlier rows were used, and why the others were not."""
    rows, unused = result.history.earlier.rows, result.history.earlier.unused
    if not rows and not unused:
        return []
    total = len(rows) + unused.total()
    words = f"{len(rows)} of {total} earlier tests were used, only to guide the search."
    reasons = "; ".join(f"{count} {printable(reason)}" for reason, count in unused.most_common())
    return [f"{words} Not used: {reasons}." if unused else words]


def spending(result: ResultData) -> list[Block]:
    """The time that is spent, the tests that were capped, and whether the search was ended early."""
    if not result.history.stages:
        return []
    stage, reported, sentences = result.history.stage, result.history.times.are_reported, []
    for name, amount in stage.budget.keywords().items():
        if name != "budget":
            spent, total = (time(name, one, reported, "") for one in (getattr(result.spent, name), amount))
            sentences.append(f"{name.replace('_', ' ').capitalize()}: {spent} of {total}.")
    if capped := sum(test.status == "capped" for test in result.tests):
        why = "as too slow to win" if result.settings.caps else "to keep within the time"
        sentences.append(f"{capped} of the tests {'was' if capped == 1 else 'were'} stopped early, {why}.")
    if stage.is_wound_up:
        sentences.append(f"The search {'was ended early' if stage.leader is None else 'reached its goal'}.")
    return [" ".join(sentences)]


def vectors(result: ResultData) -> list[Block]:
    """The values of the winner, or of each trade-off, beside the defaults."""
    settings = result.settings
    if not result.best:
        return []
    columns = {"Tuned" if result.finished else "Best so far": result.best}
    if result.front:
        columns = {f"Trade-off {place + 1}": one.params for place, one in enumerate(result.front)}
    if settings.defaults is not None:
        columns["Defaults"] = settings.defaults
    rows = [
        [show(name), *values_of(name, columns.values(), functools.partial(show, spread=_range(parameter)))]
        for name, parameter in settings.space.items()
    ]
    return [Table.of(["Parameter", *columns], *rows)]


def details(result: ResultData) -> list[Block]:
    """What the tests themselves show."""
    sections = validation, failures, earlier, spending, utilisation
    return [block for section in sections for block in section(result)]


def repetition(result: ResultData) -> str:
    """What gives the same history again."""
    if result.history.stages and result.history.is_clocked:
        return "Measured times differ from run to run, so this study cannot be repeated exactly."
    if result.lookahead is not None:
        stages = ", with a path and each budget in turn" if len(result.history.stages) > 1 else ""
        return (
            f"Pass seed={result.seed} and lookahead={result.lookahead} with the settings below{stages}. "
            "That gives the same tests on any number of workers."
        )
    return (
        "This study cannot be repeated exactly: the order in which results arrived, or a change of "
        "lookahead, decided some of its tests. "
        "For one that can, pass a seed and do not set reproducible=False."
    )


def utilisation(result: ResultData) -> list[Block]:
    """How busy the workers were and, if that is low, the one setting that would raise it."""
    history, share = result.history, result.utilisation
    if share is None or history.timing.workers < 2:
        return []
    words = f"The {history.timing.workers} workers were busy {share:.0%} of the time."
    if share >= _BUSY_ENOUGH or not result.finished or history.stage.is_wound_up:
        return [words]
    tuner, count = result.settings.tuner, len(result.tests)
    if history.timing.busy_seconds < _SHORT_TEST * count:
        advice = "Tests this short cannot be handed out fast enough: use fewer workers."
    elif count < _FEWEST_PER_WORKER * history.timing.workers:
        advice = f"With only {count} tests, they mostly wait at the start and at the end: use fewer workers."
    elif not history.has_overlapped and "batch" in tuner["settings"]:
        advice = f"{tuner['name']} waits for all tests of a batch to end: raise its batch."
    elif not history.has_overlapped:
        advice = f"{tuner['name']} waits for all tests of a batch to end. The default tuner does not."
    elif max(test.seconds for test in result.tests) < _SLOW_TEST * history.timing.busy_seconds / count:
        advice = "No test was much slower than the rest, so the time went into starting or replacing workers."
    elif history.lookahead is not None:
        advice = "A reproducible study waits for slow tests: set reproducible=False."
    else:
        advice = "They wait for the slowest tests at the end: set a lower timeout."
    return [f"{words} {advice}"]


@shielded()
def failures(result: ResultData) -> list[Block]:
    """How many tests failed and why, and whether that decided the winner."""
    if not (causes := by_cause(result.tests)):
        return []
    cause, count = max(causes, key=lambda cause: len(causes[cause])), sum(map(len, causes.values()))
    parts: list[Block] = [
        f"{count} of all {len(result.tests)} tests failed. The most common cause: {printable(cause)}"
    ]
    incumbent = result.history.incumbent
    rival = None if incumbent is None else scores.lost_by_failures(result.observations, incumbent)
    if rival is not None:
        params = assignments(result.history.candidates[rival].params)
        price = result.settings.price
        advice = (
            "If a failure is tolerable, set penalty to the value that it should count as."
            if price is None
            else f"Each counts as {show(price)}; penalty sets that value."
        )
        parts.append(
            f"Some vectors gave better values and lost only through failures, such as {params}. {advice}"
        )
    return parts


def _range(parameter: Parameter) -> float:
    if isinstance(parameter, Real) and parameter.step is not None:
        return parameter.step
    if isinstance(parameter, Real) and not parameter.dependent:
        return parameter.high - parameter.low
    return math.inf


def validation(result: ResultData, most_metrics: int = metric_summary.MOST_ROWS) -> list[Block]:
    """How the winner and the defaults did on the tests that checked them."""
    if result.front and result.checks[0]:
        parts = [
            *metric_summary.front(result),
            scope(result.settings, result.estimate or result.baseline, result.checks[0]),
        ]
    else:
        parts = _estimates(result, aim_of(result.settings)) + _instances(result)
        parts += [metric_summary.compromise(result)] if result.front else []
    return parts + metric_summary.side_metrics(result, most_metrics) + metric_summary.requirements(result)


def _estimates(result: ResultData, aim: str) -> list[Block]:
    winner, defaults = result.checks
    if not winner:
        why = "the study had no validation tests" if result.finished else "the winner is not validated yet"
        return [f"No estimate: {why}."]
    extra = [aim.capitalize()] if aim not in ("mean", "median") else []
    names = [*extra, "PAR10" if is_par10(result.settings) else "Mean", "Median"]
    rows = [[_source(result), *(f"{name} (95% interval)" for name in names), "Worst", "Tests", "Failed"]]
    for title, estimate, tests in (
        ("Tuned", result.estimate, winner),
        ("Defaults", result.baseline, defaults),
    ):
        if estimate is not None:
            median = interval(estimate.median, estimate.median_low, estimate.median_high)
            intervals = [*([utility_of(estimate)] if extra else []), mean_of(estimate), median]
            rows.append([title, *intervals, *map(show, (estimate.worst, estimate.n, estimate.failures))])
        elif tests:
            rows.append([title, *["-"] * (3 + len(extra)), str(len(tests)), str(len(tests))])
    return [
        failed_checks(result),
        Table.of(*rows),
        scope(result.settings, result.estimate or result.baseline, result.checks[0]),
        speed(result),
        against_defaults(result),
    ]


def speed(result: ResultData) -> str:
    """When time is tuned: the share solved."""
    if not result.settings.timed or result.estimate is None:
        return ""
    sides = {"The winner solved": result.estimate, "the defaults": result.baseline}
    shares = [
        "{} {:.0%} ({:.0%} to {:.0%})".format(name, *estimate.solved)
        for name, estimate in sides.items()
        if estimate
    ]
    return ", and ".join([f"{shares[0]} of its tests", *shares[1:]]) + "."


def _source(result: ResultData) -> str:
    settings = result.settings
    if settings.test_instances:
        return "Test instances" if settings.overlap else "Unseen instances"
    if settings.deterministic:
        return "Exact values" if len(result.checks[0]) >= len(settings.instances) else "Some instances"
    return "Fresh seeds"


def scope(settings: Settings, estimate: Estimate | None, tests: list[Test]) -> str:
    """What the intervals of an estimate from these tests are intervals for."""
    if estimate is None:
        words = ""
    elif estimate.scope == "exact":
        words = "The values are exact for these instances, and say nothing of others." * bool(
            settings.instances
        )
    elif estimate.ignores_seed:
        words = IGNORED_SEED
    elif estimate.scope == "other seeds":
        words = "The intervals hold for new seeds."
    elif estimate.scope == "similar instances":
        count = len({test.instance_index for test in tests})
        words = f"The intervals hold for new seeds on other instances like the {count} that were tested."
    else:
        count = len(settings.test_instances or settings.instances)
        which = "this one instance" if count == 1 else "these instances"
        words = f"The intervals hold for new seeds on {which}. They say nothing of other instances."
    if settings.overlap:
        words += (
            f" {settings.overlap} of the {len(settings.test_instances)} test instances were also tuned on."
        )
    return words.strip()


def failed_checks(result: ResultData) -> str:
    """How many validation tests failed, and what the figures make of them."""
    settings, (winner, defaults) = result.settings, result.checks
    sides = {"winner": winner} | ({"defaults": defaults} if defaults and defaults != winner else {})
    counts = {name: sum(test.value is None for test in tests) for name, tests in sides.items()}
    if not any(counts.values()):
        return ""
    words = f"The winner failed {counts['winner']} of {counted(len(winner), 'validation test')}"
    words += f", and the defaults {counts['defaults']}. " if "defaults" in counts else ". "
    if settings.price is not None:
        return words + f"Each failure counts as {price(settings)}."
    words += "The figures leave failed tests out."
    for name, tests in sides.items():
        working = {test.instance_index for test in tests if test.value is not None}
        lost = {test.instance_index: test.instance for test in tests if test.instance_index not in working}
        if working and lost:
            named = some_of(list(lost.values()), 5)
            words += f" For the {name} they leave out the instances where every test failed: {named}."
    return words


def price(settings: Settings) -> str:
    """What a failure counts as, where it has a price."""
    source = "ten times the timeout (PAR10)" if settings.penalty is None else "the penalty"
    return f"{show(settings.price)}, {source}"


def against_defaults(result: ResultData) -> str:
    verdict, name = Verdict.of(result), gain_name(result.settings)
    match verdict.against_defaults:
        case "nothing beat them":
            return "Nothing beat the defaults."
        case "fails more often":
            return "No gain is claimed, because the winner failed more often than the defaults."
        case "fails less often":
            gain = result.gain
            where = "" if gain is None else f" Where both gave a value, its {name} was {show(gain.utility)}."
            return f"The winner failed less often than the defaults.{where}"
        case kind if kind == "not compared" or verdict.figure is None:
            return ""
    but = ", but they miss a requirement" if verdict.missed_by_defaults else ""
    judgements = {"better": "", "worse": f" The defaults did better{but}.", "unsure": " It may be chance."}
    judgement = judgements[kind]
    if verdict.measure == "speedup":
        return "Speed-up over the defaults: {:.3g} ({:.3g} to {:.3g}).".format(*verdict.figure) + judgement
    return f"{capitalised(name)} over the defaults: {interval(*verdict.figure)}.{judgement}"


def gain_name(settings: Settings) -> str:
    return "mean gain" if (aim := aim_of(settings)) == "mean" else f"gain in the {aim}"


def _instances(result: ResultData) -> list[Block]:
    table = result.by_instance
    if len(table) < 2:
        return []
    width = 2 if result.settings.defaults is None else 4
    rows = [
        [
            show(row.instance),
            *("failed" if one is None else show(one.utility) for one in row[1:]),
            gain_of(row.gain),
        ]
        for row in table[:_MOST_INSTANCES]
    ]
    note = f"{len(table) - len(rows)} more instances are in by_instance." if len(table) > len(rows) else ""
    return [Table("", ["Instance", "Tuned", "Defaults", "Gain"][:width], [row[:width] for row in rows], note)]


def gain_of(gain: Estimate | None) -> str:
    """In percent where that has a meaning. An interval that is open, or has no width, is left out."""
    if gain is None or gain.relative is not None:
        return "-" if gain is None else str(gain.relative)
    is_bounded = -math.inf < gain.utility_low < gain.utility_high < math.inf
    return interval(*gain.with_interval) if is_bounded else show(gain.utility)
