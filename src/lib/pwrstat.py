"""Energy, power and sleep states from inside a Python program. See pwrstat(3).

    with pwrstat.measure() as m:
        work()
    print(m["total_j"], "joules, of which", m["pkg_j", "package0"], "in package 0")
"""

from __future__ import annotations

import ctypes
import errno
import functools
import inspect
import itertools
import os
import weakref
from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping, Protocol, TypeVar

__all__ = ["Error", "Measurement", "Meter", "Region", "mark", "measure"]

_Result = TypeVar("_Result", covariant=True)
if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    _Arguments = ParamSpec("_Arguments")

    class _Measured(Protocol[_Arguments, _Result]):
        regions: list[Region]

        def __call__(self, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result: ...
        def __get__(self, instance: object, owner: object) -> _Measured[..., _Result]: ...

_LIBRARY = "libpwrstat.so.0"  # `make install` and `make wheel` write its full path here.
_lib = ctypes.CDLL(_LIBRARY, use_errno=True)

_DEFAULT_COLUMNS = "total_j,pkg_j,cores_j,gpu_j,ram_j,psys_j,dgpu_j,meter_j,device_j"
_RIGHT_KEYS = f'those of energy are {_DEFAULT_COLUMNS}, and Meter("all").keys() lists the rest'


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_lib, f"pwrstat_{name}")
    function.restype, function.argtypes = result, arguments
    return function


_pointer, _text, _size, _int = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int
_open = _declare("meter_open", _pointer, _text)
_close = _declare("meter_close", None, _pointer)
_key = _declare("meter_key", _text, _pointer, _size)
_place = _declare("meter_place", _text, _pointer, _size)
_new = _declare("reading_new", _pointer, _pointer)
_take = _declare("reading_take", _int, _pointer)
_free = _declare("reading_free", None, _pointer)
_get_all = _declare("get_all", _int, _pointer, _pointer, _text, _size)
_mark = _declare("mark", None, _text)
_cause = _declare("cause", _text)
_cure = _declare("cure", _text)

__version__: str = _declare("version", _text)().decode()


class Error(OSError):
    """Something could not be measured. `cause` says why, and `cure` what would help, or is ""."""

    def __init__(self, errno: int, cause: str, cure: str = "") -> None:
        super().__init__(errno, cause)
        self.cause, self.cure = cause, cure

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}" if self.cure else self.cause


class _Missing(Error, KeyError):
    """A region lacks the figure. To a mapping's `in` and get(), that is a KeyError."""


def _check(result: Any, cure: str = "") -> Any:
    if not result:
        raise Error(ctypes.get_errno(), _cause().decode(errors="replace"),
                    _cure().decode(errors="replace") or cure)
    return result


class _Counters:
    """The library's meter. It closes with the last reference, so nothing outlives its memory."""

    pointer = None

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.pid, self.text_size = os.getpid(), 4096
        self.pointer = _open((",".join(columns) if columns else _DEFAULT_COLUMNS).encode())
        _check(self.pointer, _RIGHT_KEYS if ctypes.get_errno() == errno.EINVAL else "")

    def __del__(self, close: Any = _close) -> None:
        pointer, self.pointer = self.pointer, None
        close(pointer)


_in_use: weakref.WeakValueDictionary[object, _Counters] = weakref.WeakValueDictionary()


@functools.lru_cache(maxsize=1)
def _shared(columns: tuple[str, ...], *surroundings: object) -> _Counters:
    """Regions of the same columns share their counters, and the latest stay open."""
    key = columns, surroundings
    return _in_use.get(key) or _in_use.setdefault(key, _Counters(columns))


class _Span:
    """A running region's two readings. The garbage collector may close the counters first."""

    start = end = None
    has_ended = False

    def __init__(self, counters: _Counters) -> None:
        self.counters = counters
        self.start = _check(_new(counters.pointer))
        self.end = _check(_new(counters.pointer))
        _check(_take(self.start) == 0)

    def read(self, ends: bool) -> bytes:
        """The end is fixed at once, since an exception may come while the figures are awaited."""
        if not (self.counters.pointer and self.end):
            raise Error(errno.EINVAL, "the region was collected before it was stopped")
        _check(self.has_ended or _take(self.end) == 0)
        self.has_ended |= ends
        while True:
            text = ctypes.create_string_buffer(self.counters.text_size)
            if _get_all(self.start, self.end, text, len(text)) == 0:
                return text.value
            _check(ctypes.get_errno() == errno.ERANGE)
            self.counters.text_size = 2 * len(text)

    def __del__(self, free: Any = _free) -> None:
        readings, self.start, self.end = (self.start, self.end), None, None
        for reading in readings if self.counters.pointer else ():
            free(reading)


class Meter:
    """Open counters, for any number of regions, which may nest and overlap.

    `columns` are keys or categories; without any, they are all the machine's energy. In another
    process, as after a fork or from a pickle, the meter opens its counters anew.
    """

    def __init__(self, *columns: str) -> None:
        self._columns = columns
        self._counters: _Counters | None = _Counters(columns)

    def keys(self) -> list[str]:
        """What this meter can measure."""
        return self._list(_key)

    def places(self) -> list[str]:
        """The packages, CPUs and devices that have figures of their own."""
        return self._list(_place)

    def measure(self) -> Measurement:
        """Measures a `with` block, or each call of a function."""
        return Measurement(self._open)

    def close(self) -> None:
        """Closes the counters, once the regions that are running have stopped."""
        self._counters = None

    def __enter__(self) -> Meter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Meter, self._columns

    def _open(self) -> _Counters:
        counters = self._counters
        if not (counters and counters.pointer):
            raise Error(errno.EINVAL, "the meter is closed")
        if counters.pid != os.getpid():
            counters = self._counters = _Counters(self._columns)
        return counters

    def _list(self, item: Any) -> list[str]:
        counters = self._open()
        names = (item(counters.pointer, index) for index in itertools.count())
        return [name.decode() for name in itertools.takewhile(bool, names)]


@functools.lru_cache(maxsize=16)
def _parse(text: bytes) -> dict[str, dict[str | None, list[str]]]:
    """The lines of pwrstat_get_all() by key and place, and again by the column's name."""
    lines: dict[str, dict[str | None, list[str]]] = {}
    for line in text.decode(errors="replace").split("\n")[:-1]:
        key, name, place, *rest = line.split("\t", 7)
        lines.setdefault(key, {})[place or None] = [key, *rest]
        lines.setdefault(name.lower() or key, lines[key])
    return lines


class Region(Mapping[str, float]):
    """The time from its making until stop(), as a mapping of the machine's measured figures.

    While it runs they are those so far. Once stopped, and as a copy, it is plain data.
    """

    def __init__(self, meter: Meter | Measurement) -> None:
        self._state: _Span | bytes = _Span(meter._open())

    def stop(self) -> None:
        self._state = self._read(ends=True)

    def __getitem__(self, key: str | tuple[str, str]) -> float:
        """`region["pkg_j"]` is the machine's figure, and `region["ipc", "cpu1"]` a place's."""
        is_pair = isinstance(key, tuple) and len(key) == 2
        found, _, number = self._find(*key) if is_pair else self._find(key)
        if not number:
            raise _Missing(errno.EINVAL, f"{found} is text and not a number", "use text()")
        return float(number)

    def text(self, key: str, place: str | None = None) -> str:
        """The figure as a log would write it, which also suits those that are words."""
        return self._find(key, place)[1]

    def __iter__(self) -> Iterator[str]:
        return (line[0] for line in self._of_machine() if line[2])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        figures = (f"{key}={text}" for key, text, *_ in self._of_machine() if text)
        return f"<pwrstat.Region {' '.join(figures)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_state": self._read()}

    def _read(self, ends: bool = False) -> bytes:
        state = self._state
        return state if isinstance(state, bytes) else state.read(ends)

    def _of_machine(self) -> list[list[str]]:
        return [places[None] for key, places in _parse(self._read()).items()
                if None in places and places[None][0] == key]

    def _find(self, key: Any, place: Any = None) -> list[str]:
        lines = _parse(self._read())
        places = lines.get(str(key).lower())
        if not places:
            keys = {line[0]: 0 for each in lines.values() for line in each.values() if line[1]}
            raise _Missing(errno.EINVAL, f"there is no key {key!r}; there are {', '.join(keys)}")
        line = places.get(None if place is None else str(place).lower())
        if not line and (list(places) != [None] or places[None][1]):
            names = ", ".join(name or "the whole machine" for name in places)
            raise _Missing(errno.EINVAL, f"{key} has no place {place!r}; it has {names}")
        line = line or places[None]
        if line[3:]:
            raise _Missing(int(line[3]), *line[4:])
        return line


class Measurement:
    """What measure() gives. As a decorator it keeps each call's region in `function.regions`."""

    def __init__(self, open_counters: Callable[[], _Counters]) -> None:
        self._open = open_counters
        self._region: Region | None = None

    def __enter__(self) -> Region:
        if self._region is not None:
            raise Error(errno.EINVAL, "this measure() is in use", "call it once for each block")
        self._region, self._pid = Region(self), os.getpid()
        return self._region

    def __exit__(self, *exception: object) -> None:
        region, self._region = self._region, None
        if region is not None and self._pid == os.getpid():  # A forked child only passes through.
            region.stop()

    def __call__(self, function: Callable[_Arguments, _Result]) -> _Measured[_Arguments, _Result]:
        work: Any = function

        def call(*args: Any, **kwargs: Any) -> Any:
            with Measurement(self._open) as region:
                measured.regions.append(region)
                return work(*args, **kwargs)

        async def call_and_await(*args: Any, **kwargs: Any) -> Any:
            with Measurement(self._open) as region:
                measured.regions.append(region)
                return await work(*args, **kwargs)

        if inspect.isgeneratorfunction(work) or inspect.isasyncgenfunction(work):
            raise TypeError("a generator works after its call; measure the loop that runs it")
        wrapper = call_and_await if inspect.iscoroutinefunction(work) else call
        measured: Any = functools.wraps(work)(wrapper)
        measured.regions = []
        return measured  # type: ignore[no-any-return]


def measure(*columns: str) -> Measurement:
    """Measures a `with` block, or each call of a function. Regions share their counters."""
    if columns and not isinstance(columns[0], str):
        raise TypeError('write measure() or measure("pkg_j", ...), also as a decorator')
    return Measurement(lambda: _shared(columns, os.getpid(), os.environ.get("PWRSTAT_SYSROOT")))


def mark(name: str) -> None:
    """Under `pwrstat --marks`, begins a phase of that name. Otherwise it does nothing."""
    _mark(name.encode(errors="replace"))
