"""A message to or from a worker, as a pickle stream that holds either a pickle or firkin's bytes.

Whatever pickle carries faithfully is left to it, which keeps working programs as they were. In
both forms, what the transport has its own way of sending is left out, and handed to it once.
"""

import copyreg
import io
import pickle
import types
from collections.abc import Callable
from multiprocessing import context
from typing import Any

from firkin import _registry, _transport, adapters
from firkin._errors import UnsavableError
from firkin.parallel import _script
from firkin.parallel._carried import Carry, carry_for

_PROTOCOL = 5
_UNFAITHFUL = {"_weakrefset", "weakref", "tempfile", "asyncio.locks", "asyncio.queues"}


class Parcel:
    """Unpickles as `opener(*args)`."""

    def __init__(self, opener: Callable[..., object], *args: object) -> None:
        self._reduced = opener, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced


def send(
    pickler: pickle.Pickler,
    dump: Callable[[Any, object], None],
    message: object,
    *,
    shares_script: bool,
    then: Callable[[object], object] | None = None,
) -> None:
    """Write `message` with `dump`, which is the pickler's own method."""
    # A new process reads these settings before it has the path that leads to firkin.
    if type(message) is dict and context.get_spawning_popen() is not None:
        return dump(pickler, message)
    reducers = getattr(pickler, "dispatch_table", {})
    named = _script.workers_have if shares_script else None
    parcel: object
    try:
        parcel = _pickled(message, carry_for(reducers, every_array=True), named)
    except Exception:
        try:
            carry = carry_for(reducers, every_array=False)
            parcel = Parcel(_transport.unpack, *_transport.pack(message, carry, named=named))
        except UnsavableError as error:
            # The transport's own pickler may know a way that firkin does not.
            try:
                return dump(pickler, Parcel(then, message) if then else message)
            except Exception:
                raise error from None
    dump(pickler, Parcel(then, parcel) if then else parcel)


def is_plain(obj: object) -> bool:
    """Whether any process that has the same libraries gets this faithfully from pickle."""
    try:
        _FaithfulPickler(_Nowhere(), lambda cls: None, None, lambda buffer: None).dump(obj)
    except Exception:
        return False
    return True


class _Nowhere:
    def write(self, data: object) -> None: ...


class _FaithfulPickler(pickle.Pickler):
    """Gives up where pickle would succeed here, but fail or lose something at the other end."""

    def __init__(
        self, file: Any, carry: Carry, named: Callable[[Any], bool] | None, buffers: Any = None
    ) -> None:
        super().__init__(file, _PROTOCOL, buffer_callback=buffers)
        self.carried: list[object] = []
        self._carry, self._named = carry, named
        self._predicates: dict[type, Callable[[Any], bool] | None] = {}

    def reducer_override(self, obj: Any) -> Any:
        cls = type(obj)
        if cls not in self._predicates:
            self._predicates[cls] = self._carry(cls)
            if self._predicates[cls] is None and _is_better_with_firkin(cls):
                raise pickle.PicklingError
        if (is_carried := self._predicates[cls]) is not None and is_carried(obj):
            self.carried.append(obj)
            return _carried, (len(self.carried) - 1,)
        if issubclass(cls, _script.DEFINITIONS):
            if obj.__module__ in _script.MAIN and not (self._named and self._named(obj)):
                raise pickle.PicklingError
        elif issubclass(cls, BaseException) and not _survives_pickle(obj):
            raise pickle.PicklingError
        return NotImplemented


def _is_better_with_firkin(cls: type) -> bool:
    if _registry.registration_of(cls) is not None or _registry.transient_names(cls):
        return True
    # These pickle, and then hold what they should not, or lack a subclass's attributes.
    homes = {base.__module__ for base in cls.__mro__}
    is_array = "numpy" in homes and any(base.__name__ == "ndarray" for base in cls.__mro__[1:])
    return bool(homes & _UNFAITHFUL) or (is_array and not cls.__module__.startswith("numpy"))


def _survives_pickle(error: BaseException) -> bool:
    """pickle calls an exception's class with its `args`, whatever its `__init__` takes."""
    cls = type(error)
    if cls in copyreg.dispatch_table or not adapters.inherits_pickling(cls, BaseException):
        return True
    return not isinstance(cls.__init__, types.FunctionType)


def _pickled(message: object, carry: Carry, named: Callable[[Any], bool] | None) -> Parcel:
    stream = io.BytesIO()
    pickler = _FaithfulPickler(stream, carry, named)
    pickler.dump(message)
    if not pickler.carried:
        return Parcel(pickle.loads, stream.getvalue())
    return Parcel(_unpickle, stream.getvalue(), pickler.carried)


def _carried(index: int) -> object:
    """Only a name in the stream. `_unpickle` puts the list of carried objects in its place."""
    raise pickle.UnpicklingError("this stream is part of a message, and cannot be read alone")


class _Unpickler(pickle.Unpickler):
    carried: list[object]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _carried.__name__):
            return self.carried.__getitem__
        return super().find_class(module, name)


def _unpickle(data: bytes, carried: list[object]) -> object:
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.carried = carried
    return unpickler.load()
