"""A benchmark in tables and sentences. All figures are in the user's own sign and scale."""

from collections.abc import Iterator
from importlib import metadata
from typing import Any

from tuning._base.causes import by_cause
from tuning._base.display import Table
from tuning._base.text import assignments, listed, named, printable, show
from tuning.benchmarking.scores import Scores
from tuning.comparison.significance import LEVEL
from tuning.comparison.tables import bounded, verdict_on
from tuning.results import summary as words


def of(scores: Scores) -> dict[str, Table]:
    return {build.__name__: build(scores) for build in (summary, pairs, gains, instances, winners)}


def summary(scores: Scores) -> Table:
    settings, rows = scores.settings, list[list[Any]]()
    for name, rank in scores.mean_ranks.items():
        entry, (utility, *ends) = scores.entries[name], scores.utilities[name]
        own = sorted((one.utility for one in scores.estimates[name]), reverse=settings.maximize)
        failed = sum(test.failed for tests in entry.runs for test in tests)
        extremes = [own[0], own[-1]] if entry.tunings else [None, None]
        rows.append([name, rank, utility, *bounded(*ends), len(entry.tunings), *extremes, failed])
    return Table(
        f"Algorithms by their mean rank over the instances; 1 is best. The utility is the "
        f"{words.quantity(settings)}, averaged over the tunings; "
        f"{'higher' if settings.maximize else 'lower'} is better.",
        ["Algorithm", "Mean rank", "Utility", "95% low", "95% high", "Tunings", "Best", "Worst", "Failed"],
        rows,
        '"Best" and "Worst" are the utilities of single tunings. "Failed" counts runs.',
    )


def pairs(scores: Scores) -> Table:
    rows = [
        [
            *pair[:2],
            verdict_on(pair.differs),
            pair.adjusted,
            pair.p,
            *pair[2:6],
        ]
        for pair in scores.pairs
    ]
    return Table(
        "A test for each pair of algorithms. Holm p is corrected for the number of pairs, and decides.",
        ["First", "Second", "Verdict", "Holm p", "p", "Effect", "Wins", "Ties", "Losses"],
        rows,
        "The effect is the chance that a run of the first beats a run of the second on the same instance. "
        "Wins and losses count the instances on which the first is significantly better or worse.",
    )


def gains(scores: Scores) -> Table:
    rows = []
    for name in filter(scores.gains.__contains__, scores.ranking):
        baseline, (gain, *ends), relative = scores.gains[name]
        rows.append(
            [name, baseline, scores.utilities[name][0], gain, *bounded(*ends), relative and str(relative)]
        )
    return Table(
        "What tuning bought over each algorithm's defaults, on the same runs. Positive is better.",
        ["Algorithm", "Defaults", "Tuned", "Gain", "95% low", "95% high", "In percent"],
        rows,
    )


def instances(scores: Scores) -> Table:
    columns = zip(
        scores.instances.values(), *map(scores.by_instance.__getitem__, scores.ranking), strict=True
    )
    return Table(
        f"Each algorithm's {words.quantity(scores.settings)} on each instance, averaged over its tunings.",
        ["Instance", *(f"algorithms.{name}" if name == "Instance" else name for name in scores.ranking)],
        [] if None in scores.instances else [[show(instance), *own] for instance, *own in columns],
    )


def winners(scores: Scores) -> Table:
    rows = [
        [name, number, tuning.tests, estimate.utility, assignments(tuning.best)]
        for name in scores.ranking
        for number, (tuning, estimate) in enumerate(
            zip(scores.tunings[name], scores.estimates[name], strict=False), start=1
        )
    ]
    return Table("Every tuning and its winner.", ["Algorithm", "Tuning", "Tests", "Utility", "Winner"], rows)


def verdicts(scores: Scores) -> list[str]:
    """What a benchmark shows, and what it cannot show, in sentences."""
    return [*_differences(scores), *_friedman(scores), *_scales(scores), *_failures(scores)]


def _differences(scores: Scores) -> Iterator[str]:
    if any(len(own) == 1 for own in scores.tunings.values()):
        yield "One tuning says nothing of the luck of tuning. Raise tunings to get intervals and tests."
    beaten = {
        name: [one.second for one in scores.pairs if one.first == name and one.differs]
        for name in scores.ranking
    }
    sentences = [f"{named([name])} beats {named(others)}." for name, others in beaten.items() if others]
    match [pair for pair in scores.pairs if not pair.differs]:
        case []:
            pass
        case close if len(close) == len(scores.pairs) > 1:
            sentences.append("No two algorithms can be told apart by these runs.")
        case [pair]:
            sentences.append(f"{named(pair[:2])} cannot be told apart by these runs.")
        case close:
            sentences.append(f"The other {len(close)} pairs cannot be told apart by these runs.")
    yield " ".join(sentences)


def _friedman(scores: Scores) -> Iterator[str]:
    if found := scores.friedman:
        tests = listed([f"p = {p:.2g} over the {kind}" for kind, p in found.items()])
        both = f" The ranks differ significantly if both are at most {LEVEL}." if len(found) > 1 else ""
        yield f"Friedman's test for any difference among the ranks gives {tests}.{both}"


def _scales(scores: Scores) -> Iterator[str]:
    sign, first = scores.settings.sign, scores.ranking[0]
    if (best := min(scores.ranking, key=lambda name: sign * scores.utilities[name][0])) != first:
        yield (
            f"{named([first])} has the best mean rank, but {named([best])} the best utility: ranks ignore "
            "how large a difference is."
        )


def _failures(scores: Scores) -> Iterator[str]:
    for name, entry in scores.entries.items():
        if causes := by_cause(entry.every_run):
            cause = printable(max(causes, key=lambda one: len(causes[one])))
            count = sum(map(len, causes.values()))
            yield (
                f"{count} of the runs of {named([name])} failed, and count as {_price(scores)}. Most "
                f"often: {cause}"
            )


def _price(scores: Scores) -> str:
    if scores.settings.price is None:
        return "the worst value of any run on their instance"
    return words.price(scores.settings)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def methods(scores: Scores) -> str:
    """A paragraph for a paper, from what was really done."""
    return " ".join([*_tuning(scores), *_testing(scores), *_analysis(scores)])


def _tuning(scores: Scores) -> Iterator[str]:
    settings = scores.settings
    tuned = {name: entry for name, entry in scores.entries.items() if entry.search}
    direction = f"the {'highest' if settings.maximize else 'lowest'} {words.quantity(settings)}"
    tool = f"Evotune {metadata.version('evotune')}"
    yield f"We compared {named(scores.entries)} for {direction}, with {tool} and seed {settings.seed}."
    for entry in list(tuned.values())[:1]:
        assert entry.search is not None
        search, spent = entry.search, sorted({one.tests for own in tuned.values() for one in own.tunings})
        method = search.tuner["name"] + (f" and {search.estimator['name']}" if search.estimator else "")
        where = f" on {len(settings.instances)} training instances" if len(settings.instances) > 1 else ""
        tests = str(spent[0]) if len(spent) == 1 else f"{spent[0]} to {spent[-1]}"
        budget = words.budget(search.budget, "time" in entry.tunings[0].totals).replace(" tests", " runs")
        used = "" if spent == [search.budget.tests] else f" (they used {tests} runs)"
        yield (
            f"{named(tuned)} {'were each' if len(tuned) > 1 else 'was'} tuned {_times(len(entry.tunings))} "
            "by "
            f"{method}{where}, in independent searches with a budget of {budget} each{used}."
        )
        sizes = [f"{len(one.search.space)} for {named([name])}" for name, one in tuned.items() if one.search]
        yield f"The number of tuned parameters was {listed(sizes)}."
        if started := [name for name, one in tuned.items() if one.defaults]:
            yield f"The searches for {named(started)} were given the default values, within that budget."
        if search.caps:
            yield "Only the searches capped slow runs."
    if untuned := [name for name in scores.entries if name not in tuned]:
        yield f"{named(untuned)} {'were' if len(untuned) > 1 else 'was'} not tuned."


def _testing(scores: Scores) -> Iterator[str]:
    settings, count = scores.settings, len(scores.instances)
    where = (
        ""
        if None in scores.instances
        else " on one instance"
        if count == 1
        else f" on each of {count} instances"
    )
    seeds = "" if settings.deterministic else ", with the same new seeds for all"
    yield f"Every configuration was then run {_times(scores.runs)}{where}{seeds}."
    if any(scores.tunings.values()) and settings.instances:
        seen = settings.overlap if settings.test_instances else count
        yield (
            f"Tuning had used {'none' if not seen else 'all' if seen == count else seen} of these instances."
        )
    if settings.timeout is not None and settings.cutoff < float("inf"):
        yield (
            "The timeout was "
            f"{settings.timeout:g}{'' if settings.timed and not settings.is_measured else ' s'}."
        )
    if failed := sum(test.failed for entry in scores.entries.values() for test in entry.every_run):
        yield f"{failed} of these runs failed, and were counted as {_price(scores)}."


def _analysis(scores: Scores) -> Iterator[str]:
    if not scores.pairs:
        return
    settings, is_tuned, several = scores.settings, any(scores.tunings.values()), len(scores.instances) > 1
    yield (
        f"We ranked the algorithms{' on each instance' if several else ''} by their "
        f"{words.quantity(settings)}"
        f"{', averaged over the tunings' if is_tuned else ''}."
    )
    if scores.friedman:
        blocks = " and with ".join(f"the {kind}" for kind in scores.friedman)
        yield f"Friedman's test was applied with {blocks} as blocks."
    chance = ["tunings"] if is_tuned else []
    chance += (
        ["instances"]
        if scores.design.draws_instances(len(scores.instances), scores.runs)
        else []
        if settings.deterministic
        else ["seeds"]
    )
    if not chance:
        yield "The values are exact, so pairs were compared without a test."
        return
    test = "Clark's min F' test" if len(chance) > 1 else "Welch's t-test" if is_tuned else "the paired t-test"
    values = "the logarithms of the values" if settings.geometric else "the values"
    values = values if settings.quantile is None else f"the {words.aim_of(settings)}'s influence function"
    scaled = ", standardised on each instance" if several else ""
    yield (
        f"Pairs were compared by {test} on {values}{scaled}, with {listed(chance)} as random "
        f"effects, at the {LEVEL:.0%} level after Holm's correction."
    )
    if several:
        yield "Wins and losses count the instances on which such a test of their own runs is significant."
    yield "The effect size is Vargha and Delaney's A."
