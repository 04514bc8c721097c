"""Packs the target and the instances, which each worker process gets once, and the tests that follow.

A test refers to the objects that a worker has already, and does not copy them. That keeps large instances out
of it, and keeps `params["operator"] is two_point` true in a worker.
"""

import io
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning.execution.targets import Caller, is_program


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
    timed: bool  # whether a test's time is its value
    tells_limit: bool  # whether the target is told its limit

    def unpack(self) -> tuple[Caller, list[Any]]:
        """The target's caller, and the objects that tests may refer to."""
        with suppress(OSError):  # A cluster's machines need not share our folders.
            os.chdir(self.folder)
        sys.path.extend(entry for entry in self.import_path if entry not in sys.path)
        unpickler = pickle.Unpickler(io.BytesIO(self.cargo))
        (caller, _), shared = unpickler.load(), unpickler.load()
        caller.lasting = set(map(id, shared))
        return caller, shared


class Packed(NamedTuple):
    test: bytes
    limit: float


class Shipper:
    """The study's side of a `Job`."""

    def __init__(self, caller: Caller, instances: Sequence[Any] | None) -> None:
        self._caller = caller
        self._instances = [] if instances is None else list(instances)
        self._by_value: set[str] = set()
        self._shared: list[Any] = []  # kept, so that their ids stay theirs
        self._places: dict[int, int] = {}

    def job(self) -> Job:
        pickler = _JobPickler(cargo := io.BytesIO())
        with self._pickling("The target, or an instance,"):
            pickler.dump((self._caller, self._instances))
            self._shared = self._instances + pickler.objects
            pickler.dump(self._shared)  # only references into the first pickle
        self._places = {id(shared): place for place, shared in enumerate(self._shared)}
        caller = self._caller
        timing = caller.timeout, is_program(caller.target), caller.timed, caller.tells_limit
        return Job(cargo.getvalue(), str(Path.cwd()), list(sys.path), *timing)

    def include(self, module: str | None) -> bool:
        """From now on send a module's code, not its name. Says whether that changes anything."""
        if module is None or module in self._by_value or module not in sys.modules:
            return False
        self._by_value.add(module)
        return True

    def pack(self, test: Test) -> Packed:
        with self._pickling("A parameter's value"):
            _TestPickler(packed := io.BytesIO(), self._places).dump(test)
        return Packed(packed.getvalue(), test.limit or self._caller.timeout)

    @contextmanager
    def _pickling(self, what: str) -> Iterator[None]:
        with ExitStack() as stack:
            for name in self._by_value - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            try:
                yield
            except Exception as error:
                raise ShippingError(
                    f"{what} cannot be pickled, so it cannot be sent to a worker process: {error}. Create "
                    "locks, open files and the like inside the target, or use workers=1 and no timeout."
                ) from error


class _JobPickler(cloudpickle.Pickler):
    """Notes every object that is not plain data."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.objects: list[Any] = []

    def reducer_override(self, thing: Any) -> Any:
        self.objects.append(thing)
        return super().reducer_override(thing)


class _TestPickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, places: dict[int, int]) -> None:
        super().__init__(file)
        self._places = places

    def persistent_id(self, thing: Any) -> int | None:
        return self._places.get(id(thing))


class TestUnpickler(pickle.Unpickler):
    def __init__(self, packed: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(packed))
        self._shared = shared

    def persistent_load(self, place: int) -> Any:
        return self._shared[place]
