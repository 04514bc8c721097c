"""A comparison on disk. Each of these folders holds a journal:

    settings/                     what must stay the same, and the target
    defaults-DIGEST/scores/       the scoring tests of the defaults
    NAME-DIGEST/repeat-1/         a variant's first search, which `load` opens, and its `scores/`

A comparison of release 0.1.0 goes on without capping, so that its repeats stay alike.
"""

import dataclasses
import json
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base import labels
from tuning.comparison.jobs import Job
from tuning.comparison.plan import Plan
from tuning.core.history import Event
from tuning.core.settings import MAY_CHANGE, Settings, completed
from tuning.space import stored
from tuning.storage import identity, migration, resuming, targets
from tuning.storage.journal import FILE_NAME, FORMAT, Journal, Reader, exists, folder_of
from tuning.storage.reruns import Runner, Stored, TargetCheck
from tuning.storage.targets import Description

# The settings that the header leaves out: each variant has its own, or they may change.
_FREE = {"tuner", "estimator", "defaults", *MAY_CHANGE}


class Folder:
    """Holds the lock, and the settings under which the stored repeats ran."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = folder_of(path)
        self._journal = Journal(self.path / "settings")
        self._first_description: Description | None = None  # of the present target
        self.target_check = ""

    def adopt(self, plan: Plan, accept_changed_target: bool, runner: Runner, repeats: int) -> Plan:
        """Note the plan, or refuse it if the stored repeats followed another. It takes the stored seed."""
        reader = self._journal.reader
        events = list(reader) if reader.file.exists() else []
        settings = plan.settings
        if events and not settings.is_seeded:
            settings = dataclasses.replace(settings, seed=events[0]["seed"])
        if events and "capping" not in events[0]:  # It is older than capping, and its repeats must be alike.
            settings = dataclasses.replace(settings, capping=False)
        plan = dataclasses.replace(plan, settings=settings)
        target = identity.of_target(
            plan.target, settings.instances, settings.test_instances, stored=True, space=settings.space
        )
        target = resuming.as_stored(target)
        known = {(event["event"], event.get("name")): event for event in events}
        noted = [event for event in events if event["event"] == "target"]
        before = next(migration.without_secrets(noted[-1:]), {}).get("target")
        timeout = labels.restore(known.get(("timeout", None), {}).get("timeout"))
        new = []
        for event in _describe(plan):
            if (old := known.get((event["event"], event.get("name")))) is None:
                new.append(event)
            else:
                self._refuse_changes(plan, old, event, before, target)
        if timeout != settings.timeout:
            new.append({"event": "timeout", "timeout": labels.dump(settings.timeout)})
        if before is None:
            new.append({"event": "target", "target": target})
        else:
            firsts = [event for event in noted if not event.get("same")]
            folders = sorted(file.parent for file in self.path.glob(f"*/repeat-*/{FILE_NAME}"))
            studies = {one.relative_to(self.path).as_posix(): one for one in folders if exists(one)}
            # Releases up to 0.2.0 did not note which repeats a change had outdated.
            outdated = firsts[-1].get("outdated", studies if len(firsts) > 1 else ())
            current = [folder for name, folder in studies.items() if name not in outdated]
            earlier = dataclasses.replace(settings, target=before, timeout=timeout)
            changes, self.target_check = self._check(plan, earlier, target, current, runner, repeats)
            if changes:
                valued = [name for name, folder in studies.items() if _has_value(folder)]
                if valued and not accept_changed_target:
                    raise resuming.refusal("comparison", self.path, changes)
                new.append({"event": "target", "target": target, "outdated": valued})
            elif (target := identity.on_resume(before, target, changed=False)) != before:
                new.append({"event": "target", "target": target, "same": True})
        for event in new:
            self._journal.append(event)
        firsts = [event for event in noted + new if event["event"] == "target" and not event.get("same")]
        self._first_description = firsts[-1]["target"]
        return plan

    def _refuse_changes(
        self, plan: Plan, old: Event, new: Event, before: Description | None, target: Description | None
    ) -> None:
        """Compare the stored and the present event that describe the comparison, or one of its variants."""
        if (variant := new.get("name")) is None:
            absent = {"wall_time": None, "compute_time": None, "capping": False, "overlap": 0}
            old, own = completed(absent | old | {"target": before}), None
        else:
            old, own = migration.methods(old), plan.variants[variant].own_estimator
        free = {"format", *targets.same_but_for_folder(before, target)}
        if changed := resuming.changed_settings(old, new, free, own):
            raise resuming.changed_refusal("comparison", self.path, changed, variant)

    def _check(
        self,
        plan: Plan,
        old: Settings,
        target: Description,
        studies: list[Path],
        runner: Runner,
        repeats: int,
    ) -> TargetCheck:
        """Check the target against the first of the repeats' `studies` that has values."""
        if targets.changes(old.target, target) or targets.changed_data(old.target, target):
            # Each repeat's study has noted what the target changes by running.
            noted = (event.get("target") for event in self._events("*/repeat-*"))
            target = targets.with_state(target, set().union(*map(targets.state_of, noted)))
        history = next((resuming.read(one, plan.settings)[0] for one in studies if _has_value(one)), None)
        lasts = (Job(name, repeats, self.of_repeat(name, repeats)) for name in plan.variants)
        is_finished = all(job.sheet.is_complete(plan, "first") for job in lasts)
        runs = ((event["status"], event["seconds"]) for event in self._events("**") if "status" in event)
        new = dataclasses.replace(plan.settings, target=target)
        return resuming.check_target(
            old, new, runs, Stored.of(history) if history else None, runner, is_finished
        )

    def _events(self, folders: str) -> Iterator[Event]:
        return (event for file in self.path.glob(f"{folders}/{FILE_NAME}") for event in Reader(file.parent))

    def of_repeat(self, variant: str, number: int) -> Path:
        return self.path / folder_name(variant) / f"repeat-{number}"

    def of_defaults(self, plan: Plan) -> Path:
        # With the target in the name, tests that failed before it was mended are not held against them.
        vector = stored.dump_params(plan.settings.space, plan.settings.defaults or {})
        digest = labels.digest(json.dumps([vector, self._first_description]).encode())
        return self.path / f"defaults-{digest}"

    def close(self) -> None:
        self._journal.close()


def folder_name(name: str) -> str:
    """The digest keeps apart the names that the file system, or dropping characters, would merge."""
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "variant"
    return f"{readable}-{labels.digest(ascii(name).encode())[:8]}"


def _has_value(study: Path) -> bool:
    return any(event.get("status") == "ok" for event in Reader(study))


def _describe(plan: Plan) -> list[dict[str, Any]]:
    shared = {key: value for key, value in plan.settings.dump().items() if key not in _FREE}
    shared["capping"] = plan.settings.caps  # The keyword means nothing unless time is tuned.
    budgets = dict.fromkeys(("budget", "wall_time", "compute_time")) | plan.budget.keywords()
    variants = [
        {"event": "variant", "name": name, **method.describe()} for name, method in plan.variants.items()
    ]
    return [{"event": "comparison", "format": FORMAT, **budgets, **shared}, *variants]
