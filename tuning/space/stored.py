"""Spaces and vectors as JSON."""

import dataclasses
from typing import Any

from tuning._base.records import Params
from tuning.space import rules
from tuning.space.parameters import Choice, Integer, Parameter, Real
from tuning.space.space import Space

_KINDS = {"Real": Real, "Integer": Integer, "Choice": Choice}


def dump_parameters(space: Space) -> dict[str, Any]:
    return {
        name: {
            "kind": next(kind for kind, cls in _KINDS.items() if isinstance(parameter, cls)),
            **{key: rules.dump(value) for key, value in _fields(parameter).items()},
        }
        for name, parameter in space.items()
    }


def _fields(parameter: Parameter) -> dict[str, Any]:
    if isinstance(parameter, Choice):
        return {field.name: getattr(parameter, field.name) for field in dataclasses.fields(parameter)}
    return parameter.__getstate__()


def restore_space(parameters: dict[str, Any], forbidden: list[Any]) -> Space:
    """The space as far as it is data: functions given to `forbid` are left out."""
    built = {}
    for name, fields in parameters.items():
        settings = {key: rules.restore(value) for key, value in fields.items() if key != "kind"}
        if "values" in settings:
            settings["values"] = _with_unique_labels(settings["values"], fields["values"])
        built[name] = _KINDS[fields["kind"]](**settings)
    space = Space(built)
    for rule in forbidden:
        space = space.forbid(rules.restore(rule))
    return space


class Label(str):
    """In a loaded study, the name that stands for a choice which is an object."""


def _with_unique_labels(values: tuple[Any, ...], dumped: Any) -> list[Any]:
    """Distinct objects, such as two lambdas, can have one label; the later ones get their place added."""
    texts, forms = [repr(value) for value in values], dumped["tuple"] if isinstance(dumped, dict) else dumped
    unique = [
        f"{value} #{place + 1}" if texts[place] in texts[:place] else value
        for place, value in enumerate(values)
    ]
    return [
        Label(one) if isinstance(form, dict) and "label" in form else one
        for one, form in zip(unique, forms, strict=True)
    ]


def dump_params(space: Space, params: Params) -> dict[str, Any]:
    """A vector with each choice given by its place in the list, which keeps its type whatever that is."""
    return {
        name: parameter.index(value) if isinstance(parameter := space[name], Choice) else value
        for name, value in params.items()
    }


def restore_params(space: Space, data: dict[str, Any]) -> Params:
    return {
        name: parameter.values[value] if isinstance(parameter := space[name], Choice) else value
        for name, value in data.items()
    }
