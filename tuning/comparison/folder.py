"""A comparison on disk. docs/comparing.md shows the layout."""

import dataclasses
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base import labels
from tuning._base.errors import TuningError
from tuning.comparison.jobs import Job
from tuning.comparison.plan import Plan
from tuning.core.history import Event
from tuning.core.settings import Settings, completed
from tuning.space import stored
from tuning.storage import identity, migration, reruns, resuming, targets
from tuning.storage.journal import FILE_NAME, FORMAT, Journal, Reader, exists
from tuning.storage.resuming import changed_settings, refusal, timeout_conflict, with_estimators

# The parts of a settings that the header leaves out.
_FREE = ("tuner", "estimator", "defaults", "target", "timeout", "overlap")


class Folder:
    """Holds the lock, and the settings under which the stored repeats ran."""

    def __init__(self, path: str | PathLike[str]) -> None:
        if not isinstance(path, str | PathLike) or not str(path):
            raise TuningError(f"path must name a folder, not {path!r}.")
        self._journal = Journal(Path(path) / "settings")
        self.path = self._journal.folder.parent
        self._first_description: targets.Description | None = None  # of the present target
        self.target_check = ""

    def adopt(self, plan: Plan, accept_changed_target: bool, runner: reruns.Runner, repeats: int) -> Plan:
        """Note the plan, or refuse it if the stored repeats followed another. It takes the stored seed."""
        reader = self._journal.reader
        events = list(reader) if reader.file.exists() else []
        if events and not plan.settings.is_seeded:
            plan = dataclasses.replace(
                plan, settings=dataclasses.replace(plan.settings, seed=events[0]["seed"])
            )
        if events and "capping" not in events[0]:  # It is older than capping, and its repeats must be alike.
            plan = dataclasses.replace(plan, settings=dataclasses.replace(plan.settings, capping=False))
        known = {(event["event"], event.get("name")): event for event in events}
        settings = plan.settings
        target = identity.of_target(
            plan.target, settings.instances, settings.test_instances, stored=True, space=settings.space
        )
        target = json.loads(json.dumps(target))
        noted = [event for event in events if event["event"] == "target"]
        before = next(migration.without_secrets(noted[-1:]), {}).get("target")
        new = []
        for event in json.loads(json.dumps(_describe(plan))):
            if (old := known.get((event["event"], event.get("name")))) is None:
                new.append(event)
                continue
            if event["event"] == "comparison":
                old = {"wall_time": None, "compute_time": None} | old
                old = completed({"overlap": 0} | old | {"target": before}) | {
                    "capping": old.get("capping", False)
                }
            else:
                own = plan.variants[event["name"]].own_estimator
                old, event = with_estimators(migration.methods(old), event, own)
            self._refuse_changes(old, event, {"format", *targets.same_but_for_folder(before, target)})
        new += self._timeout(settings, known.get(("timeout", None)), accept_changed_target)
        if before is None:
            new.append({"event": "target", "target": target})
        else:
            firsts = [event for event in noted if not event.get("same")]
            folders = sorted(file.parent for file in self.path.glob(f"*/repeat-*/{FILE_NAME}"))
            studies = {one.relative_to(self.path).as_posix(): one for one in folders if exists(one)}
            # Releases up to 0.2.0 did not note which repeats a change had outdated.
            outdated = firsts[-1].get("outdated", studies if len(firsts) > 1 else ())
            current = [folder for name, folder in studies.items() if name not in outdated]
            changes, self.target_check = self._check(plan, before, target, current, runner, repeats)
            if changes:
                valued = [name for name, folder in studies.items() if _has_value(folder)]
                if valued and not accept_changed_target:
                    raise refusal("comparison", self.path, changes)
                new.append({"event": "target", "target": target, "outdated": valued})
            elif (target := identity.on_resume(before, target, changed=False)) != before:
                new.append({"event": "target", "target": target, "same": True})
        for event in new:
            self._journal.append(event)
        firsts = [event for event in noted + new if event["event"] == "target" and not event.get("same")]
        self._first_description = firsts[-1]["target"]
        return plan

    def _check(
        self,
        plan: Plan,
        old: targets.Description,
        new: targets.Description,
        studies: list[Path],
        runner: reruns.Runner,
        repeats: int,
    ) -> reruns.Verdict:
        """Check the target against the first of the repeats' `studies` that has values."""
        if targets.changes(old, new) or targets.changed_data(old, new):
            # Each repeat's study has noted what the target changes by running.
            files = self.path.glob(f"*/repeat-*/{FILE_NAME}")
            noted = (event.get("target") for file in files for event in Reader(file.parent))
            new = targets.with_state(new, set().union(*map(targets.state_of, noted)))
        history = next((resuming.read(one, plan.settings)[0] for one in studies if _has_value(one)), None)
        lasts = (Job(name, repeats, self.of_repeat(name, repeats)) for name in plan.variants)
        is_finished = all(job.sheet.is_complete(plan, "first") for job in lasts)
        return reruns.check(old, new, history, runner, is_finished)

    def _timeout(self, settings: Settings, noted: Event | None, accepted: bool) -> list[Event]:
        """The event for a new timeout. Refuses one under which the stored tests would mean something else."""
        old = dataclasses.replace(settings, timeout=labels.restore((noted or {}).get("timeout")))
        if old.timeout == settings.timeout:
            return []
        events = (event for file in self.path.glob(f"**/{FILE_NAME}") for event in Reader(file.parent))
        runs = [(event["status"], event["seconds"]) for event in events if "status" in event]
        conflict = timeout_conflict(old, settings.timeout, runs)
        if conflict and not accepted and any(status == "ok" for status, _ in runs):
            raise refusal("comparison", self.path, [conflict])
        return [{"event": "timeout", "timeout": labels.dump(settings.timeout)}]

    def _refuse_changes(self, old: Event, new: Event, free: set[str]) -> None:
        owner = f"the variant {new['name']!r} > " if "name" in new else ""
        changes = [owner + change for found in changed_settings(old, new, free).values() for change in found]
        remedy = {
            "comparison": "Undo the change, or give a new path.",
            "variant": "Undo the change, or give the variant a new name.",
        }[new["event"]]
        if changes:
            raise refusal("comparison", self.path, changes, remedy)

    def of_repeat(self, variant: str, number: int) -> Path:
        # The digest keeps apart the names that the file system, or dropping characters, would merge.
        readable = re.sub(r"[^a-z0-9]+", "-", variant.lower())[:40].strip("-") or "variant"
        return self.path / f"{readable}-{labels.digest(ascii(variant).encode())[:8]}" / f"repeat-{number}"

    def of_defaults(self, plan: Plan) -> Path:
        # With the target in the name, tests that failed before it was mended are not held against them.
        vector = stored.dump_params(plan.settings.space, plan.settings.defaults or {})
        digest = labels.digest(json.dumps([vector, self._first_description]).encode())
        return self.path / f"defaults-{digest}"

    def close(self) -> None:
        self._journal.close()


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
