"""ConfigSpace's own form: lists of `hyperparameters`, `conditions` and `forbiddens`."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning._base.text import brief
from tuning.pcs.builder import DEEPEST, MOST_VALUES, Builder, SpaceWithDefaults, joined
from tuning.space import Rule

_SECTIONS = ("hyperparameters", "conditions", "forbiddens")
_RANGES = [f"{prior}_{kind}" for prior in ("uniform", "normal", "beta") for kind in ("float", "int")]
_SIGNS = {"EQ": "==", "EQUALS": "==", "NEQ": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_SIGNS |= {"LESS": "<", "GREATER": ">"}  # in the relations of ConfigSpace 0.x
_TOO_DEEP = f"it is nested more deeply than the limit of {DEEPEST} levels."


def from_object(source: Any) -> Any:
    if not hasattr(source, "to_serialized_dict"):
        raise TuningError(
            "pcs.read takes a path, or a ConfigurationSpace of ConfigSpace 1.0 or later, "
            f"not a {type(source).__name__}."
        )
    try:
        return source.to_serialized_dict()
    except ValueError as error:
        raise TuningError(f"The ConfigurationSpace has a part of a custom type. {error}") from None


def from_json(text: str) -> Any:
    try:
        data = json.loads(text)
    except RecursionError:
        raise TuningError(_TOO_DEEP) from None
    except ValueError as error:
        raise TuningError(f"it is not valid JSON. {error}.") from None
    _check_size(data, lambda item: item.values() if isinstance(item, dict) else _if_list(item))
    return data


def from_yaml(text: str) -> Any:
    import yaml

    try:
        loader = yaml.SafeLoader(text)
        if (root := loader.get_single_node()) is None:
            return None
        # Aliases let a short file stand for a huge one, so it is measured before it is built.
        _check_size(
            root,
            lambda node: (
                [part for pair in node.value for part in pair]
                if isinstance(node, yaml.MappingNode)
                else _if_list(node.value)
            ),
        )
        return loader.construct_document(root)
    except RecursionError:
        raise TuningError(_TOO_DEEP) from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"Line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else error
        raise TuningError(f"it is not valid YAML. {problem}.") from None


def _if_list(item: Any) -> list[Any]:
    return item if isinstance(item, list) else []


def _check_size(root: Any, children: Callable[[Any], Iterable[Any]]) -> None:
    waiting, count = [(root, 0)], 0
    while waiting:
        item, depth = waiting.pop()
        if depth > DEEPEST:
            raise TuningError(_TOO_DEEP)
        waiting += [(child, depth + 1) for child in children(item)]
        if (count := count + 1) + len(waiting) > MOST_VALUES:
            raise TuningError(f"it holds more than the limit of {MOST_VALUES:,} values.")


def build(data: Any, source: str) -> SpaceWithDefaults:
    if not isinstance(data, dict) or "hyperparameters" not in data:
        raise TuningError(f"{source} is not a space of ConfigSpace: it has no list `hyperparameters`.")
    for key, value in data.items():
        if key not in _SECTIONS and isinstance(value, list):  # A misspelt list would drop its rules.
            raise TuningError(f"{source}: the list {key!r} is not known. {checks.suggestion(key, _SECTIONS)}")
    builder = Builder(source)
    for place, entry in _entries(data, "hyperparameters", source):
        with at(place):
            _declare(entry, builder)
    for place, entry in _entries(data, "conditions", source):
        with at(place):
            builder.add_condition(_field(entry, "child", str), _rule(entry, builder), place)
    for place, entry in _entries(data, "forbiddens", source):
        with at(place):
            builder.add_forbidden(_rule(entry, builder), place)
    return builder.finish()


def _entries(data: dict[str, Any], section: str, source: str) -> Iterator[tuple[str, Any]]:
    with at(source):
        entries = [] if data.get(section) is None else _field(data, section, list)
    for count, entry in enumerate(entries, 1):
        name = entry.get("name", entry.get("child")) if isinstance(entry, dict) else None
        yield f"{source}, entry {count} of {section}" + (f" ({name!s:.80})" if name else ""), entry


def _field(entry: Any, key: str, kind: type = object) -> Any:
    if not isinstance(entry, dict):
        raise TuningError(f"expected keys with values, but found {entry!r:.80}.")
    if key not in entry:
        raise TuningError(f"the key {key} is missing.")
    value = list(entry[key]) if kind is list and isinstance(entry[key], tuple | set) else entry[key]
    if not isinstance(value, kind):
        raise TuningError(f"{key} must be {'text' if kind is str else 'a list'}, not {value!r:.80}.")
    return value


def _declare(entry: Any, builder: Builder) -> None:
    name, kind = _field(entry, "name", str), _field(entry, "type", str).lower()
    defaults = [entry[key] for key in ("default_value", "default") if key in entry]  # the second is older
    default = defaults[0] if defaults else None
    if kind in _RANGES:
        if entry.get("lower") is None or entry.get("upper") is None:
            raise TuningError("a range needs both bounds. Add `lower` and `upper`.")
        default = entry.get("mu") if default is None else default
        log, step = entry.get("log") or False, entry.get("q")
        builder.add_range(name, entry["lower"], entry["upper"], default, kind.endswith("int"), log, step)
    elif kind in ("categorical", "ordinal"):
        values = _field(entry, "choices" if kind == "categorical" else "sequence", list)
        if default is None and not (defaults and any(value is None for value in values)):
            default = next(iter(values), None)
        builder.add_choice(name, values, default, kind == "ordinal")
    elif kind in ("constant", "unparametrized"):
        builder.add_choice(name, [_field(entry, "value")], entry["value"], ordered=False)
    else:
        known = checks.suggestion(kind[:80], [*_RANGES, "categorical", "ordinal", "constant"])
        raise TuningError(f"the type {brief(kind)} is not known. {known}")


def _rule(entry: Any, builder: Builder) -> Rule:
    """A condition or a forbidden clause. They differ in the names of their keys."""
    kind = _field(entry, "type", str).upper()
    subject, parts = (
        ("parent", "conditions") if "child" in entry or "parent" in entry else ("name", "clauses")
    )
    if kind in ("AND", "OR"):
        if not (rules := [_rule(part, builder) for part in _field(entry, parts, list)]):
            raise TuningError(f"the list {parts} is empty.")
        return joined(kind.lower(), rules)
    if kind == "IN":
        return builder.member(_field(entry, subject, str), _field(entry, "values", list))
    operator = _field(entry, "lambda", str) if kind == "RELATION" else kind.rpartition("_")[2]
    if operator not in _SIGNS:
        raise TuningError(f"the type {brief(operator if kind == 'RELATION' else kind)} is not known.")
    if kind.startswith("RELATION"):
        return builder.relation(_field(entry, "left", str), _SIGNS[operator], _field(entry, "right", str))
    return builder.comparison(_field(entry, subject, str), _SIGNS[operator], _field(entry, "value"))
