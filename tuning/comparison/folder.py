"""A comparison on disk. docs/comparing.md shows the layout."""

import dataclasses
import json
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base import labels
from tuning._base.errors import TuningError
from tuning.comparison.plan import Plan
from tuning.core.history import Event
from tuning.core.setup import Setup
from tuning.space import stored
from tuning.storage import identity, migration, targets
from tuning.storage.differences import differences
from tuning.storage.journal import FILE_NAME, FORMAT, Journal, Reader
from tuning.storage.resuming import SETTING_NAMES, timeout_conflict, with_estimators

# The parts of a setup that the header leaves out.
_FREE = ("tuner", "estimator", "defaults", "target", "timeout", "overlap", "objective", "capping")


class Folder:
    """Holds the lock, and the settings under which the stored repeats ran."""

    def __init__(self, path: str | PathLike[str]) -> None:
        if not isinstance(path, str | PathLike) or not str(path):
            raise TuningError(f"path must name a folder, not {path!r}.")
        self._journal = Journal(Path(path) / "settings")
        self.path = self._journal.folder.parent
        self._first_description: targets.Description | None = None  # of the present target

    def adopt(self, plan: Plan, seeded: bool, accept_changed_target: bool) -> Plan:
        """Note the plan, or refuse it if the stored repeats followed another. It takes the stored seed."""
        reader = self._journal.reader
        events = list(reader) if reader.file.exists() else []
        if events and not seeded:
            plan = dataclasses.replace(plan, setup=dataclasses.replace(plan.setup, seed=events[0]["seed"]))
        known = {(event["event"], event.get("name")): event for event in events}
        setup = plan.setup
        target = identity.of_target(
            plan.target, setup.instances, setup.test_instances, stored=True, space=setup.space
        )
        target = json.loads(json.dumps(target))
        noted = [event for event in events if event["event"] == "target"]
        before = next(migration.without_secrets(noted[-1:]), {}).get("target")
        new = []
        for event in json.loads(json.dumps(_describe(plan))):
            if (old := known.get((event["event"], event.get("name")))) is None:
                new.append(event)
                continue
            if event["event"] == "variant":
                own = plan.variants[event["name"]].own_estimator
                old, event = with_estimators(migration.methods(old), event, own)
            self._refuse_changes(old, event, {"format", *targets.same_but_for_folder(before, target)})
        if before is None or self._is_another(before, target, accept_changed_target):
            new.append({"event": "target", "target": target})
        elif (target := identity.on_resume(before, target)) != before:
            new.append({"event": "target", "target": target, "same": True})
        new += self._timeout(setup, known.get(("timeout", None)), accept_changed_target)
        for event in new:
            self._journal.append(event)
        firsts = [event for event in noted + new if event["event"] == "target" and not event.get("same")]
        self._first_description = firsts[-1]["target"]
        return plan

    def _is_another(self, old: targets.Description, new: targets.Description, accepted: bool) -> bool:
        """Whether the target has changed. Refuses that, unless it is `accepted` or never gave a value."""
        if not targets.changes(old, new):
            return False
        # Each repeat's study has noted what the target changes by running.
        state: set[str] = set()
        has_values = False
        for event in self._events_of_repeats():
            state |= targets.state_of(event.get("target"))
            has_values |= event.get("status") == "ok"
        changes = targets.changes(old, targets.with_state(new, state))
        if changes and has_values and not accepted:
            raise self._refusal(changes, targets.REMEDY)
        return bool(changes)

    def _timeout(self, setup: Setup, noted: Event | None, accepted: bool) -> list[Event]:
        """The event for a new timeout. Refuses one under which the stored tests would mean something else."""
        old = dataclasses.replace(setup, timeout=labels.restore((noted or {}).get("timeout")))
        if old.timeout == setup.timeout:
            return []
        events = (event for file in self.path.glob(f"**/{FILE_NAME}") for event in Reader(file.parent))
        runs = [(event["status"], event["seconds"]) for event in events if "status" in event]
        conflict = timeout_conflict(old, setup.timeout, runs)
        if conflict and not accepted and any(status == "ok" for status, _ in runs):
            raise self._refusal([conflict], targets.REMEDY)
        return [{"event": "timeout", "timeout": labels.dump(setup.timeout)}]

    def _events_of_repeats(self) -> Iterator[Event]:
        for file in self.path.glob(f"*/repeat-*/{FILE_NAME}"):
            yield from Reader(file.parent)

    def _refuse_changes(self, old: Event, new: Event, free: set[str]) -> None:
        owner = f"the variant {new['name']!r} > " if "name" in new else ""
        changes = [
            change
            for key in new
            if key in old and key not in free
            for change in differences(owner + SETTING_NAMES.get(key, key), old[key], new[key], key == "space")
        ]
        remedy = {
            "comparison": "Undo the change, or give a new path.",
            "variant": "Undo the change, or give the variant a new name.",
        }[new["event"]]
        if changes:
            raise self._refusal(changes, remedy)

    def _refusal(self, changes: list[str], remedy: str) -> TuningError:
        return TuningError(
            f"The comparison in {self.path} cannot be resumed, because {'; '.join(changes[:5])}. {remedy}"
        )

    def of_repeat(self, variant: str, number: int) -> Path:
        # The digest keeps apart the names that the file system, or dropping characters, would merge.
        readable = re.sub(r"[^a-z0-9]+", "-", variant.lower())[:40].strip("-") or "variant"
        return self.path / f"{readable}-{labels.digest(ascii(variant).encode())[:8]}" / f"repeat-{number}"

    def of_defaults(self, plan: Plan) -> Path:
        # With the target in the name, tests that failed before it was mended are not held against them.
        vector = stored.dump_params(plan.setup.space, plan.setup.defaults or {})
        digest = labels.digest(json.dumps([vector, self._first_description]).encode())
        return self.path / f"defaults-{digest}"

    def close(self) -> None:
        self._journal.close()


def _describe(plan: Plan) -> list[dict[str, Any]]:
    shared = {key: value for key, value in plan.setup.dump().items() if key not in _FREE}
    variants = [
        {"event": "variant", "name": name, **method.describe()} for name, method in plan.variants.items()
    ]
    return [{"event": "comparison", "format": FORMAT, "budget": plan.budget, **shared}, *variants]
