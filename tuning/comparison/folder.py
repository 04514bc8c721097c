"""A comparison on disk. docs/comparing.md shows the layout."""

import dataclasses
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

from tuning import labels
from tuning.comparison.plan import Plan
from tuning.errors import TuningError
from tuning.history import Event
from tuning.space import stored
from tuning.storage.journal import FILE_NAME, FORMAT, Journal, Reader
from tuning.storage.resuming import SETTING_NAMES, differences
from tuning.study import identity

_FREE = (
    "tuner",
    "estimator",
    "defaults",
    "target",
    "timeout",
    "overlap",
)  # parts of a setup that the header leaves out


class Folder:
    """Holds the lock, and the settings under which the stored repeats ran."""

    def __init__(self, path: str | PathLike[str]) -> None:
        if not isinstance(path, str | PathLike) or not str(path):
            raise TuningError(f"path must name a folder, not {path!r}.")
        self._journal = Journal(Path(path) / "settings")
        self.path = self._journal.folder.parent

    def adopt(self, plan: Plan, seeded: bool, accept_changed_target: bool) -> Plan:
        """Note the plan, or refuse it if the stored repeats followed another. It takes the stored seed."""
        reader = self._journal.reader
        events = list(reader) if reader.file.exists() else []
        if events and not seeded:
            plan = dataclasses.replace(plan, setup=dataclasses.replace(plan.setup, seed=events[0]["seed"]))
        known = {(event["event"], event.get("name")): event for event in events}
        new = []
        for event in json.loads(json.dumps(_describe(plan))):
            old = known.get((event["event"], event.get("name")))
            retargeted = old is not None and old.get("target") != event.get("target")
            if old is None or (retargeted and (accept_changed_target or not self._has_values())):
                new.append(event)
            else:
                self._refuse_changes(old, event)
        for event in new:
            self._journal.append(event)
        return plan

    def _refuse_changes(self, old: Event, new: Event) -> None:
        owner = f"the variant {new['name']!r} > " if "name" in new else ""
        changes = [
            change
            for key in new
            if key in old
            for change in differences(owner + SETTING_NAMES.get(key, key), old[key], new[key], key == "space")
        ]
        remedy = {
            "comparison": "Undo the change, or give a new path.",
            "variant": "Undo the change, or give the variant a new name.",
            "target": "If its values still compare with the stored ones, pass accept_changed_target=True; "
            "if not, give a new path.",
        }[new["event"]]
        if changes:
            raise TuningError(
                f"The comparison in {self.path} cannot be resumed, because {'; '.join(changes[:5])}. {remedy}"
            )

    def _has_values(self) -> bool:
        """A target that has never given a value can be mended freely."""
        readers = (Reader(file.parent) for file in self.path.glob(f"*/repeat-*/{FILE_NAME}"))
        return any(event.get("status") == "ok" for reader in readers for event in reader)

    def of_repeat(self, variant: str, number: int) -> Path:
        # The digest keeps apart the names that the file system, or dropping characters, would merge.
        readable = re.sub(r"[^a-z0-9]+", "-", variant.lower())[:40].strip("-") or "variant"
        return self.path / f"{readable}-{labels.digest(ascii(variant).encode())[:8]}" / f"repeat-{number}"

    def of_defaults(self, plan: Plan) -> Path:
        # With the target in the name, tests that failed before it was mended are not held against them.
        vector = stored.dump_params(plan.setup.space, plan.setup.defaults or {})
        return self.path / f"defaults-{labels.digest(json.dumps([vector, plan.setup.target]).encode())}"

    def close(self) -> None:
        self._journal.close()


def _describe(plan: Plan) -> list[dict[str, Any]]:
    shared = {key: value for key, value in plan.setup.dump().items() if key not in _FREE}
    variants = [
        {"event": "variant", "name": name}
        | {"tuner": identity.of_settings(tuner), "estimator": identity.of_settings(estimator)}
        for name, (tuner, estimator) in plan.variants.items()
    ]
    return [
        {"event": "comparison", "format": FORMAT, "budget": plan.budget, **shared},
        {"event": "target", "target": plan.setup.target},
        *variants,
    ]
