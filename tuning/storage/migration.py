"""Turns the events of format 1 into those of format 2. docs/reference/journal.md describes the latter.

Format 1 had one contest open at a time, and made each decision with every earlier result in hand.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tuning.core.history import Event
from tuning.programs import environment

_TUNERS_OWN = ("Blocks", "Widening")  # estimators that only a tuner's default had
_PUBLIC_NAMES = {"Grid": "scan", "Greedy": "ablation", "Survey": "survey"}


def study(header: Event, read: Callable[[], Iterable[Event]]) -> Iterator[Event]:
    """`read` gives the journal from its header on. It is called twice, to look ahead for halts."""
    # A halt said that the tests so far, which had all failed, no longer count against their vectors.
    last_halt = max((place for place, event in enumerate(read()) if event["event"] == "halt"), default=0)
    pair_count = max(1, len(header["instances"])) if header["deterministic"] else None
    steps = tests = 0
    contest = incumbent = None
    for place, event in enumerate(without_secrets(read())):
        seen = {"seen": tests}
        match event["event"]:
            case "study":
                yield methods(event) | {"format": 2}
            case "step":
                contest, steps = steps, steps + 1
                first, count = event.pop("first_slot"), min(event["most"], pair_count or event["most"])
                if event["kind"] == "final":
                    event["pairs"] = [
                        (first + k) % pair_count if pair_count else first + k for k in range(count)
                    ]
                renamed = {"event": "contest", "contest": contest, "first_pair": first}
                yield {"favourites": []} | event | seen | renamed
            case "round":
                if (pairs := event.pop("slots", None)) is not None:
                    yield {"event": "validation", "winner": incumbent, "pairs": pairs} | seen
                owner = contest if event["phase"] == "search" else None
                excused = {"repeat": True} if place < last_halt else {}
                yield event | seen | excused | {"event": "tests", "contest": owner, "first": tests}
                tests += len(event["tests"])
            case "ranking":
                yield event | seen | {"contest": contest}
                incumbent = event["incumbent"]
            case "end":
                yield event | seen
            case _:
                yield event


def methods(event: Event) -> Event:
    """A study's header or a comparison's variant, without the names of private classes."""
    name, settings = event["tuner"]["name"], dict(event["tuner"]["settings"])
    name = settings.pop("wrapped") if name == "WarmStart" else _PUBLIC_NAMES.get(name, name)
    estimator = event["estimator"]
    is_own = estimator is None or estimator["name"] in _TUNERS_OWN
    return event | {"tuner": {"name": name, "settings": settings}, "estimator": None if is_own else estimator}


def without_secrets(events: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Format 1 stored the values of a command's `env`. They give way to their digests."""
    secrets: set[tuple[str, str]] = set()
    for event in events:
        target = event.get("target") or {}
        if "arguments" in target and target.get("env") and "digests" not in target:
            variables = target["env"].items()
            secrets.update(variables)
            parts = {
                environment.part_name(name): environment.slow_digest(name, text) for name, text in variables
            }
            names = environment.placeholders(target["env"])
            event = event | {"target": target | {"env": names, "digests": {"parts": parts}}}
        if secrets and event.get("error"):
            event = event | {"error": environment.conceal_in_error(event["error"], sorted(secrets))}
        yield event
