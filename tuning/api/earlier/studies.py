"""The tests of another study, Evotune's or Optuna's."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tuning._base import labels
from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning.api.earlier import tables
from tuning.api.earlier.conversion import Record, Source
from tuning.core.history import History
from tuning.core.setup import Setup
from tuning.space import Choice
from tuning.storage import journal


def of_history(history: History, folder: Path | None, setup: Setup) -> Source:
    old = history.setup
    source = Source("the result" if folder is None else str(folder), old.space.keys())
    _check_direction(source.name, old.maximize, setup, "load(path).to_rows(), or `evotune show --csv`")
    if not old.space.keys() & setup.space.keys():
        raise TuningError(f"{source.name} has none of this study's parameters, but: {', '.join(old.space)}.")
    # Only the journal's header tells apart objects of one label, such as two instances of a user's class.
    header = next(iter(journal.Reader(folder))) if folder and journal.exists(folder) else {}
    header = header if header.get("seed") == old.seed else old.dump()
    instances = _counterparts(
        old.all_instances, header["instances"] + header["test_instances"], setup.all_instances
    )
    choices = {
        name: (before, _counterparts(before.values, header["space"][name]["values"]["tuple"], now.values))
        for name, before in old.space.items()
        if isinstance(before, Choice) and isinstance(now := setup.space.get(name), Choice)
    }

    def add(params: Params, value: float | None, is_bound: bool, index: int | None, *rest: Any) -> None:
        params = params | {
            n: now[before.index(params[n]) or 0] for n, (before, now) in choices.items() if n in params
        }
        instance = None if index is None else instances[index]
        source.records.append(Record("a test", params, value, is_bound, instance, *rest))

    for row in history.earlier.rows:
        if old.timed == setup.timed:
            add(row.params, row.value, row.is_bound, row.instance, row.seed)
        else:
            source.unused["measured another objective"] += 1
    for test in _telling_tests(history):
        is_bound = setup.timed and test.status in ("capped", "timeout") and test.limit is not None
        value = test.limit if is_bound else _value(test, old, setup)
        if value is None and not test.failed:
            source.unused["measured another objective"] += 1
        else:
            add(test.params, value, is_bound, test.instance_index, test.seed, test.phase == "validation")
    return source


def _telling_tests(history: History) -> list[Test]:
    """The finished tests, less those that say nothing of their vectors or were run again."""
    # Reading a journal undoes its outages, but the result that came with the halt still holds the last one.
    outage = set(history.later_failures if history.halts and not history.stage.finished else ())
    return [
        test
        for test in map(history.latest, range(len(history.tests)))
        if test.status not in ("pending", "skipped") and history.counts(test.number)
        if test.number not in outage
    ]


def _value(test: Test, old: Setup, new: Setup) -> float | None:
    """What the test would have given under the new study's objective."""
    if test.value is None or old.timed == new.timed:
        return test.value
    return test.time if new.timed else test.metrics.get("value")


def _counterparts(old: Sequence[Any], stored: list[Any], new: Sequence[Any]) -> list[Any]:
    """For each old choice or instance, the new one that is stored alike. Failing that, it stays as it is.

    Objects that are stored alike among themselves, as lambdas are, carry over only in an unchanged list.
    """
    before, now = [*map(repr, stored)], [repr(labels.dump(value)) for value in new]
    identities = set(map(id, new))
    if before == now:
        return [one if id(one) in identities else other for one, other in zip(old, new, strict=True)]
    unique = {key for key, count in Counter(now).items() if count == 1}
    unique &= {key for key, count in Counter(before).items() if count == 1}
    by_key = dict(zip(now, new, strict=True))
    names = Counter(data["label"] for data in stored if _is_object(data))
    found = []
    for value, data, key in zip(old, stored, before, strict=True):
        is_unclear = _is_object(data) and names[data["label"]] > 1 and id(value) not in identities
        found.append(by_key[key] if key in unique else object() if is_unclear else value)
    return found


def _is_object(data: Any) -> bool:
    return isinstance(data, dict) and "label" in data


def of_optuna(study: Any, setup: Setup) -> Source:
    name = "the Optuna study"
    if len(study.directions) > 1:
        raise TuningError(
            f"{name} has several objectives. Pass its trials_dataframe(), with one of them renamed to value."
        )
    _check_direction(name, study.direction.name == "MAXIMIZE", setup, "its trials_dataframe()")
    rows = [
        {"number": trial.number, "state": trial.state.name, "value": trial.value}
        | {f"params_{key}": value for key, value in trial.params.items()}
        | {f"user_attrs_{key}": value for key, value in trial.user_attrs.items()}
        for trial in study.get_trials(deepcopy=False)
    ]
    return tables.of_dicts(rows, setup, name)


def _check_direction(name: str, maximize: bool, setup: Setup, as_table: str) -> None:
    """Either the direction or the sign of the values has changed, and a wrong guess would turn them over."""
    if maximize != setup.maximize:
        then, now = ("maximised", "minimises") if maximize else ("minimised", "maximises")
        raise TuningError(
            f"{name} {then} its values, but this study {now}. Check `maximize`. If it is right, pass the "
            f"tests as a table, with their values as the target gives them now. Start from {as_table}."
        )
