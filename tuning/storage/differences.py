"""Says in words how stored settings differ from the present ones."""

from collections.abc import Iterator
from typing import Any

_ABSENT = "absent"


def differences(name: str, old: Any, new: Any, ordered: bool = False) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        if "settings" in old and "settings" in new:  # a tuner or an estimator
            if old["name"] != new["name"]:
                yield f"{name} was {old['name']} and is now {new['name']}"
                return
            # A later Evotune may add settings, and the study must still go on.
            old, new = old["settings"], {key: new["settings"].get(key, _ABSENT) for key in old["settings"]}
        for key in old | new:
            yield from differences(f"{name} > {key}", old.get(key, _ABSENT), new.get(key, _ABSENT))
        if ordered and old.keys() == new.keys() and list(old) != list(new):
            yield f"{name} had the order {list(old)} and now has {list(new)}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(f"{name} > item {place + 1}", before, after)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{name} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    text = value if value is _ABSENT else repr(value)
    if len(text) <= 80:
        return text
    return f"a list of {len(value)}" if isinstance(value, list) else f"{text[:77]}..."
