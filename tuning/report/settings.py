"""What is needed to repeat a study or a comparison, as tables."""

import math
from typing import Any

from tuning._base import labels
from tuning._base.text import Rows, show
from tuning.core.display import aim_of, price
from tuning.core.setup import Setup
from tuning.space import Choice, Parameter, Rule
from tuning.storage.targets import settings_of

_MOST_INSTANCES = 50


def of_task(setup: Setup) -> Rows:
    """Rows of a setting and its value, without a heading."""
    rows = [
        ["Seed", str(setup.seed)],
        ["Utility", f"the {aim_of(setup.quantile)}, {'maximised' if setup.maximize else 'minimised'}"],
        ["Failed tests count as", "no value: there is no penalty" if setup.price is None else price(setup)],
        *([["Timeout", f"{setup.timeout:g} s"]] if (setup.timeout or math.inf) < math.inf else []),
        ["Deterministic", "yes" if setup.deterministic else "no"],
    ]
    rows += [[f"Target's {key}", show(value)] for key, value in settings_of(setup.target).items() if value]
    for title, instances in (("Instances", setup.instances), ("Test instances", setup.test_instances)):
        if instances:
            more = (
                f", and {len(instances) - _MOST_INSTANCES} more" if len(instances) > _MOST_INSTANCES else ""
            )
            rows.append([title, ", ".join(map(show, instances[:_MOST_INSTANCES])) + more])
    rows += [["Forbidden", _rule(rule)] for rule in setup.space.forbidden if isinstance(rule, Rule)]
    return rows + [["Forbidden by the function", show(one.get("name"))] for one in setup.forbidding]


def of_space(setup: Setup, vectors: dict[str, Any]) -> Rows:
    """Each parameter's definition, and its value in each of `vectors` with all its digits."""
    vectors = {title: params for title, params in vectors.items() if params}
    return [
        ["Parameter", "Range", *vectors],
        *(
            [
                show(name),
                _range(parameter),
                *(_exact(p[name]) if name in p else "-" for p in vectors.values()),
            ]
            for name, parameter in setup.space.items()
        ),
    ]


def as_call(method: Any) -> str:
    """A stored tuner or estimator as the call that makes it."""
    if not isinstance(method, dict) or "settings" not in method:
        return labels.label(labels.restore(method)) if not isinstance(method, str) else repr(method)
    given = (f"{key}={as_call(value)}" for key, value in method["settings"].items() if value is not None)
    return f"{method['name']}({', '.join(given)})"


def _exact(value: Any) -> str:
    return repr(value) if isinstance(value, float) else show(value)


def _range(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        kind = "Ordered choice" if parameter.ordered else "Choice"
        text = f"{kind} of {', '.join(map(_exact, parameter.values))}"
    else:
        text = f"{type(parameter).__name__}, {_rule(parameter.low)} to {_rule(parameter.high)}"
        text += ", log scale" * parameter.log
        if (digits := getattr(parameter, "digits", None)) is not None:
            text += f", {digits} decimals"
    return text if parameter.when is None else f"{text}; when {_rule(parameter.when)}"


def _rule(rule: Any) -> str:
    if not isinstance(rule, Rule):
        return _exact(rule)
    first, *rest = terms = list(map(_rule, rule.operands))
    match rule.operator:
        case "param":
            return first
        case "in":
            return (
                f"{first} is {' or '.join(rest)}" if len(rest) == 1 else f"{first} is in [{', '.join(rest)}]"
            )
        case word if len(terms) == 1 or (word.isidentifier() and word not in ("and", "or")):
            return f"{rule.operator}({', '.join(terms)})"
    return f"({f' {rule.operator} '.join(terms)})"
