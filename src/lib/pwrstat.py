"""Energy, power and sleep states from inside a Python program. See pwrstat(3).

    with pwrstat.measure() as m:
        work()
    print(m["pkg_j"], "joules, of which", m["pkg_j", "package0"], "in package 0")
"""

from __future__ import annotations

import ctypes
import itertools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

__all__ = ["Error", "Meter", "Region", "mark", "measure"]

_LIBRARY = "libpwrstat.so.0"  # `make install` writes its full path here.
_lib = ctypes.CDLL(_LIBRARY, use_errno=True)


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_lib, f"pwrstat_{name}")
    function.restype, function.argtypes = result, arguments
    return function


_handle, _text, _size, _int = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int
_open = _declare("meter_open", _handle, _text)
_close = _declare("meter_close", None, _handle)
_key = _declare("meter_key", _text, _handle, _size)
_place = _declare("meter_place", _text, _handle, _size)
_new = _declare("reading_new", _handle, _handle)
_take = _declare("reading_take", _int, _handle)
_free = _declare("reading_free", None, _handle)
_get = _declare("get", _int, _handle, _handle, _text, _text, ctypes.POINTER(ctypes.c_double))
_get_text = _declare("get_text", _int, _handle, _handle, _text, _text, _text, _size)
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


def _check(has_succeeded: object) -> None:
    if not has_succeeded:
        raise Error(ctypes.get_errno(), _cause().decode(errors="replace"),
                    _cure().decode(errors="replace"))


class Meter:
    """Open counters, for any number of regions, which may nest and overlap.

    `columns` are keys or categories; without any, they are the processor's energy. The counters
    close when neither the meter nor one of its regions is referred to any more.
    """

    def __init__(self, *columns: str) -> None:
        self._handle = _open(",".join(columns).encode() if columns else None)
        _check(self._handle)
        weakref.finalize(self, _close, self._handle).atexit = False

    def keys(self) -> list[str]:
        """What this meter can measure."""
        return self._list(_key)

    def places(self) -> list[str]:
        """The packages, CPUs and devices that have figures of their own."""
        return self._list(_place)

    @contextmanager
    def measure(self) -> Iterator[Region]:
        """The region of a `with` block. Inside the block, its figures are those so far."""
        region = Region(self)
        try:
            yield region
        finally:
            region.stop()

    def _list(self, item: Any) -> list[str]:
        names = (item(self._handle, index) for index in itertools.count())
        return [name.decode() for name in itertools.takewhile(bool, names)]


class _Reading:
    def __init__(self, meter: Meter) -> None:
        self.handle = _new(meter._handle)
        _check(self.handle)
        # The last argument keeps the meter open for as long as the reading exists.
        weakref.finalize(self, lambda handle, _: _free(handle), self.handle, meter).atexit = False

    def take(self) -> None:
        _check(_take(self.handle) == 0)


class Region:
    """The time from its making until stop(). A figure that was not measured raises Error."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self._is_running = True
        self._start, self._end = _Reading(meter), _Reading(meter)
        self._start.take()

    def stop(self) -> None:
        self._update()
        self._is_running = False

    def __getitem__(self, key: str | tuple[str, str]) -> float:
        """`region["pkg_j"]` is the machine's figure, and `region["ipc", "cpu1"]` a place's."""
        value = ctypes.c_double()
        _check(_get(*self._arguments(*((key,) if isinstance(key, str) else key)), value) == 0)
        return value.value

    def text(self, key: str, place: str | None = None) -> str:
        """The figure as a log would write it, which also suits those that are words."""
        text = ctypes.create_string_buffer(256)
        _check(_get_text(*self._arguments(key, place), text, len(text)) == 0)
        return text.value.decode(errors="replace")

    def __repr__(self) -> str:
        def shown(key: str) -> str:
            try:
                return self.text(key)
            except Error:
                return "missing"
        figures = (f"{key}={shown(key)}" for key in ["interval_s", *self.meter.keys()])
        return f"<pwrstat.Region {' '.join(figures)}>"

    def _update(self) -> None:
        if self._is_running:
            self._end.take()

    def _arguments(self, key: str, place: str | None = None) -> tuple[object, ...]:
        self._update()
        return self._start.handle, self._end.handle, key.encode(), place.encode() if place else None


@contextmanager
def measure(*columns: str) -> Iterator[Region]:
    """Measures a `with` block. For many short regions, open one Meter and use its measure()."""
    with Meter(*columns).measure() as region:
        yield region


def mark(name: str) -> None:
    """Under `pwrstat --marks`, begins a phase of that name. Otherwise it does nothing."""
    _mark(name.encode(errors="replace"))
