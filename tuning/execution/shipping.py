"""Packs the target and the instances, which each worker process gets once, and the tests that follow."""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle

from tuning.errors import TuningError
from tuning.execution.targets import Target, is_program
from tuning.records import Test


class ShippingError(TuningError):
    """The target or an instance does not reach a worker. `module` is one that the worker cannot import."""

    module: str | None = None


@dataclass(frozen=True)
class Job:
    """All that a worker process needs before its first test."""

    cargo: bytes
    folder: str
    import_path: list[str]
    timeout: float
    keeps_timeout: bool  # whether the target does so itself

    def unpack(self) -> tuple[Target, list[Any]]:
        with suppress(OSError):  # A cluster's machines need not share our folders.
            os.chdir(self.folder)
        sys.path.extend(entry for entry in self.import_path if entry not in sys.path)
        return pickle.loads(self.cargo)


class Shipper:
    """The study's side of a `Job`."""

    def __init__(self, target: Target, instances: Sequence[Any] | None, timeout: float) -> None:
        self._target = target
        self._instances = [] if instances is None else list(instances)
        self._places = {id(instance): place for place, instance in enumerate(self._instances)}
        self._timeout = timeout
        self._by_value: list[str] = []

    def job(self) -> Job:
        with ExitStack() as stack:
            for name in set(self._by_value) - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            cargo = _pickled((self._target, self._instances), "The target, or an instance,")
        return Job(cargo, str(Path.cwd()), list(sys.path), self._timeout, is_program(self._target))

    def include(self, module: str | None) -> bool:
        """From now on send a module's code, not its name. Says whether that changes anything."""
        if module is None or module in self._by_value or module not in sys.modules:
            return False
        self._by_value.append(module)
        return True

    def pack(self, test: Test) -> bytes:
        place = self._places.get(id(test.instance))
        return _pickled((test if place is None else replace(test, instance=None), place), "A parameter value")


def unpack_test(packed: bytes, instances: list[Any]) -> Test:
    test, place = pickle.loads(packed)
    return test if place is None else replace(test, instance=instances[place])


def _pickled(thing: object, what: str) -> bytes:
    try:
        return cloudpickle.dumps(thing)
    except Exception as error:
        raise ShippingError(
            f"{what} cannot be pickled, so it cannot be sent to a worker process: {error}. Create such "
            "objects (locks, open files, connections) inside the target, or use workers=1 and no timeout."
        ) from error
