"""The parts that every report is made of, and how they become a file."""

import base64
import hashlib
import math
from collections.abc import Sequence
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from tuning._base import labels
from tuning._base.display import Block, Table, as_html
from tuning._base.errors import TuningError
from tuning._base.text import show, some_of, values_of
from tuning.core.settings import Settings
from tuning.report.plots import style
from tuning.results.summary import price, quantity
from tuning.space import Choice, Parameter, Rule
from tuning.storage.targets import settings_of

_MOST_INSTANCES = 50


class Tile(NamedTuple):
    title: str
    figure: str
    note: str
    command: str = ""  # to paste


class Picture(NamedTuple):
    source: str
    caption: str
    wide: bool


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block] = ()
    pictures: Sequence[Picture] = ()
    details: Sequence[tuple[str, str]] = ()  # folded away: a summary, and preformatted text


def picture(figure: Figure, caption: str) -> Picture:
    source = f"data:image/svg+xml;base64,{base64.b64encode(style.as_svg(figure)).decode()}"
    return Picture(source, caption, figure.get_figwidth() > 5)


def templates(*packages: str) -> jinja2.Environment:
    """The templates of these packages, and then the report's. They escape all text."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(one) for one in (*packages, "tuning.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["script_hash"] = _script_hash
    environment.filters["as_html"] = as_html
    return environment


def write(template: str, path: str | PathLike[str], **content: Any) -> Path:
    page = templates().get_template(template).render(version=metadata.version("evotune"), **content)
    file = Path(path).expanduser()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise TuningError(f"The report cannot be written to {file}: {error.strerror}.") from None
    return file


def _script_hash(script: str) -> str:
    """By which the page's content security policy lets that script run, and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"


def task_rows(settings: Settings) -> list[list[str]]:
    """The settings that are needed to repeat a study or a comparison, without a heading."""
    rows = [["Seed", str(settings.seed)]]
    for one in settings.objectives:
        direction = "maximised" if one.maximize else "minimised"
        rows.append(["Objective", f"{quantity(settings.on(one.name))}, {direction}"])
    rows += [["Required", str(requirement)] for requirement in settings.requirements]
    failure = "no value: there is no penalty" if settings.price is None else price(settings)
    rows.append(["Failed tests count as", failure])
    if settings.timed:
        rows.append(["Capping", "yes" if settings.caps else "no"])
    if settings.cutoff < math.inf:
        unit = "" if settings.timed and not settings.is_measured else " s"  # A reported time has any unit.
        rows.append(["Timeout", f"{settings.timeout:g}{unit}"])
    rows.append(["Deterministic", "yes" if settings.deterministic else "no"])
    rows += [[f"Target's {key}", show(value)] for key, value in settings_of(settings.target).items() if value]
    for title, instances in (("Instances", settings.instances), ("Test instances", settings.test_instances)):
        if instances:
            rows.append([title, some_of(instances, _MOST_INSTANCES)])
    rows += [["Forbidden", _rule(rule)] for rule in settings.space.forbidden if isinstance(rule, Rule)]
    return rows + [["Forbidden by the function", show(one.get("name"))] for one in settings.forbidding]


def space_table(settings: Settings, vectors: dict[str, Any]) -> Table:
    """Each parameter's definition, and its value in each of `vectors` with all its digits."""
    vectors = {title: params for title, params in vectors.items() if params}
    rows = [
        [show(n), _range(one), *values_of(n, vectors.values(), _exact)] for n, one in settings.space.items()
    ]
    return Table.of(["Parameter", "Range", *vectors], *rows)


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
        if parameter.log:
            text += ", log scale"
        if parameter.step is not None:
            text += f", in steps of {_rule(parameter.step)}"
        if (digits := getattr(parameter, "digits", None)) is not None:
            text += f", {digits} decimals"
    return text if parameter.when is None else f"{text}; when {_rule(parameter.when)}"


def rule_text(rule: Any) -> str:
    """A rule or a bound as a formula, without brackets around the whole."""
    text = _rule(rule)
    return text[1:-1] if _is_infix(rule) else text


def _is_infix(rule: Any) -> bool:
    if not isinstance(rule, Rule) or len(rule.operands) == 1:
        return False
    return rule.operator in ("and", "or") or not rule.operator.isidentifier()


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
        case _ if not _is_infix(rule):
            return f"{rule.operator}({', '.join(terms)})"
    return f"({f' {rule.operator} '.join(terms)})"
