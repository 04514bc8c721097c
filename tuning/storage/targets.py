"""A target's stored description, and how two are compared.

A description holds a function's `name` and a digest of its `source`, or a command's settings, and `digests`:

    parts     for each function, variable and file, by name: a digest for each spelling of its paths, or null
              if it is state, which the target changes by running. No value is stored.
    lists     such digests of `instances`, `test_instances` and `arguments`, which tell a moved folder from
              another list
    hash      "joblib", unless the study is of release 0.2.0, which digested data in another way
    python    the version of the bytecode
    replaces  which of `source` and a partial's `bound` are not compared, since `parts` says more

A comparison's `target` event has `"same": true` if it describes the same target as the one before it.
Otherwise it lists as `outdated` the repeats that have values of an earlier target.
"""

from collections.abc import Iterable
from typing import Any

from tuning.storage.differences import differences

Description = dict[str, Any]

SOURCE = "the source of"  # begins the name of a part that is code
HASHED = "joblib:"  # begins the digest of data that release 0.2.0 digested in another way
_NO_DATA = (SOURCE, "the file ", "the program ", "the environment variable ")


def settings_of(described: Description | None) -> Description:
    """The part of a description that is meant for people."""
    return {key: value for key, value in (described or {}).items() if key != "digests"}


def parts_of(described: Description | None) -> dict[str, str | None]:
    return _digests(described).get("parts", {})


def state_of(described: Description | None) -> set[str]:
    """The names of the parts that the target was seen to change by running."""
    return {name for name, digest in parts_of(described).items() if digest is None}


def with_state(described: Description, names: Iterable[str]) -> Description:
    parts = parts_of(described) | dict.fromkeys(sorted(names))
    return described | {"digests": _digests(described) | {"parts": parts}}


def match(old: str | None, new: str | None) -> bool:
    """Each holds a digest for every way to spell its paths, and one in common is enough."""
    return not set((old or "").split()).isdisjoint((new or "").split())


def same_but_for_folder(old: Description | None, new: Description | None) -> set[str]:
    """Which of `arguments`, `instances` and `test_instances` differ at most by a moved folder."""
    before, now = (_digests(one).get("lists", {}) for one in (old, new))
    return {key for key in before if match(before[key], now.get(key))}


def changes(old: Description | None, new: Description | None) -> list[str]:
    """What has changed in the source, the files and a command's settings, as clauses for a refusal."""
    if not old or not new:
        return []
    # Bytecode says more than the source text does, but only within one version of Python.
    by_bytecode = _digests(old).get("python") == _digests(new).get("python")
    changed = [
        f"{name} has changed"
        for name in _changed_parts(old, new)
        if name.startswith(_NO_DATA) and (by_bytecode or not name.startswith(SOURCE))
    ]
    settled = same_but_for_folder(old, new) & {"arguments"}
    settled |= {key for key in _digests(old).get("replaces", ()) if by_bytecode or key != "source"}
    old, new = ({key: one[key] for key in settings_of(one) if key not in settled} for one in (old, new))
    return [*differences("the target", old, new), *changed]


def changed_data(old: Description | None, new: Description | None) -> list[str]:
    """The names of the data that has another digest, which may or may not change the target's values."""
    now, is_hashed_alike = parts_of(new), "hash" in _digests(old)
    names = (name for name in _changed_parts(old, new) if not name.startswith(_NO_DATA))
    return [name for name in names if is_hashed_alike or HASHED not in (now[name] or "")]


def _changed_parts(old: Description | None, new: Description | None) -> list[str]:
    """A part on one side only is no change: the code or the setting that leads to it would differ too."""
    before, now = parts_of(old), parts_of(new)
    return [
        name
        for name, digest in now.items()
        if digest and before.get(name) and not match(before[name], digest)
    ]


def _digests(described: Description | None) -> dict[str, Any]:
    return (described or {}).get("digests", {})
