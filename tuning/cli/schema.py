"""The keys of a scenario file and their types. Their values are checked by what they are passed to."""

import datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.core.settings import KEYWORDS


class _Table(BaseModel):
    model_config = ConfigDict(strict=True)
    exclusive: ClassVar[tuple[tuple[str, str], ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        for key in table:
            if key not in cls.model_fields:
                hint = checks.suggestion(key.lower(), cls.model_fields)
                if key in ScenarioFile.model_fields and key.replace("_", "") not in cls.model_fields:
                    hint = "Move it to the top of the file, before the first [table]."
                raise ValueError(f"unknown key {key!r}. {hint}")
        for first, second in cls.exclusive:
            if first in table and second in table:
                raise ValueError(f"{first!r} and {second!r} do not go together.")
        return table

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of the keys that the file sets, with their values."""
        return {key: getattr(self, key) for key in keys if key in self.model_fields_set}


COMMAND_KEYS = ("output", "measure", "switch", "env", "exit_codes", "retries")


class TargetTable(_Table):
    exclusive = tuple(("function", key) for key in ("command", *COMMAND_KEYS))

    function: str | None = None
    command: Any = None
    output: Any = None
    measure: str | None = None
    switch: str | None = None
    env: dict[str, Any] | None = None
    exit_codes: list[int] | None = None
    retries: int | None = None


class ParameterTable(_Table):
    type: Literal["real", "integer", "choice"]
    low: Any = None
    high: Any = None
    log: bool | None = None
    digits: int | None = None
    step: Any = None
    values: list[Any] | None = None
    ordered: bool | None = None
    when: dict[str, Any] | None = None
    default: Any = None
    switch: str | None = None

    @field_validator("type", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value


def _unquoted(value: Any) -> Any:
    """TOML reads 08:00:00 as a time of day."""
    return value.isoformat() if isinstance(value, datetime.time) else value


class SlurmTable(_Table):
    jobs: int | None = None
    cores: int = 1
    walltime: Any = None
    memory: str | None = None
    partition: str | None = None
    account: str | None = None
    options: list[str] = Field(default_factory=list)
    setup: list[str] = Field(default_factory=list)
    interface: str | None = None

    _times = field_validator("walltime")(_unquoted)


# The keywords that a scenario passes on as they are. It has keys of its own for the others.
STUDY_KEYS = [
    name
    for name in (*KEYWORDS, "earlier")
    if name not in ("defaults", "instances", "test_instances", "timeout")
]
_keys: dict[str, Any] = dict.fromkeys(
    (*STUDY_KEYS, "instances", "test_instances", "tuner", "estimator"), (Any, None)
)
_StudyKeys: Any = create_model("_StudyKeys", __base__=_Table, **_keys)


class ScenarioFile(_StudyKeys):
    exclusive = (("instances", "instances_file"), ("test_instances", "test_instances_file"))

    require: dict[str, Any] | None = None
    instances_file: str | None = None
    test_instances_file: str | None = None
    workers: int = 1
    timeout: float | None = None
    path: str | None = None
    slurm: SlurmTable | None = None
    target: TargetTable
    parameters: Annotated[
        Annotated[str, Tag("file")] | Annotated[dict[str, ParameterTable], Tag("table")],
        Discriminator(lambda value: "file" if isinstance(value, str) else "table"),
    ]
    forbidden: list[dict[str, Any]] = Field(default_factory=list)

    @property
    def parameter_tables(self) -> dict[str, ParameterTable]:
        """Empty if `parameters` names a file."""
        return {} if isinstance(self.parameters, str) else self.parameters

    _times = field_validator("wall_time", "compute_time")(_unquoted)

    @field_validator("objective")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        """Of Evotune's own two names. Those of the target's metrics stay as they are."""
        if isinstance(value, list):
            return [cls._any_case(name) for name in value]
        return value.lower() if isinstance(value, str) and value.lower() in ("value", "time") else value

    @field_validator("require")
    @classmethod
    def _bounds(cls, value: dict[str, Any]) -> dict[str, Any]:
        """TOML has no None, so a bound may be left out of a table: memory = {max = 2e9}."""
        for name, bounds in value.items():
            if isinstance(bounds, dict):
                if unknown := bounds.keys() - {"min", "max"}:
                    raise ValueError(f"{name} takes the keys min and max, not {min(unknown)}.")
            elif not isinstance(bounds, list):
                raise ValueError(f"{name} needs its bounds as a table such as {{max = 10}}, not {bounds!r}.")
        return {n: (b.get("min"), b.get("max")) if isinstance(b, dict) else b for n, b in value.items()}


def validate(data: dict[str, Any]) -> ScenarioFile:
    try:
        return ScenarioFile.model_validate(data)
    except ValidationError as errors:
        # A key in the wrong table is also missing from the right one; the first says more.
        error = min(errors.errors(), key=lambda error: error["type"] == "missing")
    key = ".".join(map(str, error["loc"])).replace("parameters.table", "parameters", 1)  # without the Tag
    if error["type"] == "missing":
        raise TuningError(f"the key {key} is missing.")
    if error["type"] == "value_error":
        raise TuningError(f"{key}: {error['ctx']['error']}".removeprefix(": "))
    wanted = "should be a table" if error["type"] in ("model_type", "dict_type") else error["msg"]
    given = "" if "env" in error["loc"] else f", not {error['input']!r:.100}"  # a variable may hold a secret
    raise TuningError(f"{key} {wanted.removeprefix('Input ')}{given}.")
