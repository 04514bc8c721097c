"""The tests of another study, Evotune's or Optuna's."""

from collections import Counter
from collections.abc import Sequence
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

from tuning._base import labels
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import listed
from tuning.api.earlier import tables
from tuning.api.earlier.conversion import Record, Source
from tuning.core.history import History
from tuning.core.objectives import Objective
from tuning.core.settings import Settings
from tuning.space import Choice
from tuning.storage import journal


def of_history(history: History, folder: Path | None, settings: Settings) -> Source:
    old = history.settings
    source = Source("the result" if folder is None else str(folder), old.space.keys())
    _check_directions(source.name, old.objectives, settings, "load(path).to_rows(), or `evotune show --csv`")
    if not old.space.keys() & settings.space.keys():
        raise TuningError(f"{source.name} has none of this study's parameters, but: {', '.join(old.space)}.")
    # Only the journal's header tells apart objects of one label, such as two instances of a user's class.
    header = next(iter(journal.Reader(folder))) if folder and journal.exists(folder) else {}
    header = header if header.get("seed") == old.seed else old.dump()
    stored_instances = header["instances"] + header["test_instances"]
    instances = _counterparts(old.all_instances, stored_instances, settings.all_instances)
    choices = {
        name: (before, _counterparts(before.values, header["space"][name]["values"]["tuple"], now.values))
        for name, before in old.space.items()
        if isinstance(before, Choice) and isinstance(now := settings.space.get(name), Choice)
    }

    def add(params: Params, value: float | None, is_bound: bool, index: int | None, *rest: Any) -> None:
        params = dict(params)
        for name in choices.keys() & params.keys():
            before, now = choices[name]
            params[name] = now[before.index(params[name]) or 0]
        instance = None if index is None else instances[index]
        source.records.append(Record("a test", params, value, is_bound, instance, *rest))

    for row in history.earlier.rows:
        known = {old.objective: row.value} | (row.metrics or {})
        is_measured = settings.objective in (old.needed if row.value is None else known)
        if is_measured and (settings.timed or not row.is_bound):
            add(row.params, known.get(settings.objective), row.is_bound, row.instance, row.seed, False, known)
        else:
            source.unused["measured another objective"] += 1
    for test in history.observations.telling(history.observations.finished()):
        known = {name: old.measure(test, name) for name in settings.needed}
        is_bound = settings.timed and test.status in ("capped", "timeout") and test.limit is not None
        value = test.limit if is_bound else known[settings.objective]
        if value is None and not test.failed:
            source.unused["measured another objective"] += 1
        else:
            is_validation = test.phase == "validation"
            add(test.params, value, is_bound, test.instance_index, test.seed, is_validation, known)
    return source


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


def of_optuna(study: Any, settings: Settings) -> Source:
    name = "the Optuna study"
    trials = study.get_trials(deepcopy=False)
    attributes = {tables.folded(key) for one in trials for key in one.user_attrs}
    names = _objective_names(study, attributes, settings)
    aims = [Objective(one, way.name == "MAXIMIZE") for one, way in zip(names, study.directions, strict=True)]
    _check_directions(name, aims, settings, "its trials_dataframe()")
    rows = [
        {"number": trial.number, "state": trial.state.name}
        | {f"values_{one}": value for one, value in zip_longest(names, trial.values or ())}
        | {f"params_{key}": value for key, value in trial.params.items()}
        | {f"user_attrs_{key}": value for key, value in trial.user_attrs.items()}
        for trial in trials
    ]
    return tables.of_dicts(rows, settings, name)


def _objective_names(study: Any, attributes: set[str], settings: Settings) -> list[str]:
    """Our name for each of its objectives. Those that no name matches are paired with ours in order."""
    needed = {tables.folded(name): name for name in settings.needed}
    theirs = study.metric_names or [f"unnamed {place}" for place in range(len(study.directions))]
    names = [needed.get(tables.folded(name), name) for name in theirs]
    places = [place for place, name in enumerate(names) if name not in settings.needed]
    unmatched = [objective.name for objective in settings.objectives if objective.name not in names]
    missing = [name for name in unmatched if tables.folded(name) not in attributes]
    # An objective that a user attribute gives may still hold its place in the order.
    order = unmatched if len(unmatched) == len(places) else missing
    if missing and len(order) != len(places):
        raise TuningError(
            f"the Optuna study has {'several objectives' if len(names) > 1 else 'one objective'} "
            f"({', '.join(theirs)}), and it is not clear which is {listed(missing)}. Name them with "
            "set_metric_names, or pass its trials_dataframe() with the columns renamed."
        )
    paired = {place: name for place, name in zip(places, order, strict=False) if name in missing}
    return [paired.get(place, name) for place, name in enumerate(names)]


def _check_directions(name: str, old: Sequence[Objective], settings: Settings, as_table: str) -> None:
    """Either the direction or the sign of the values has changed, and a wrong guess would turn them over."""
    for before, now in product(old, settings.objectives):
        if before.name == now.name and before.maximize != now.maximize:
            then, does = ("maximised", "minimises") if before.maximize else ("minimised", "maximises")
            what = "its values" if now.name == "value" else repr(now.name)
            raise TuningError(
                f"{name} {then} {what}, but this study {does}. Check `maximize`. If it is right, pass the "
                f"tests as a table, with their values as the target gives them now. Start from {as_table}."
            )
