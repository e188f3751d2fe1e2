"""The process's global random generators, as text in the `environment` of a checkpoint.

The text is a firkin file in Base64, so generators from it pass the same audit as any others.
"""

import base64
import importlib
import importlib.util
import json
import random
import struct
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from firkin import _api, _core
from firkin._errors import CorruptFileError, LimitError, UntrustedError

_KEY = "random_state"
_LIMITS = _core.Limits(max_bytes=16 << 20, max_nodes=100_000)
_TWISTER_WORDS = 624

Setter = Callable[[], object]


class _Library(NamedTuple):
    module: str
    read: Callable[[Any], object]
    prepare: Callable[[Any, Any], Setter]
    """Checks a stored state, and changes nothing until its result is called."""


def recorded_in(description: bytes) -> bytes:
    """Adds the state of the libraries that are imported."""
    states = {
        name: library.read(sys.modules[library.module])
        for name, library in _LIBRARIES.items()
        if sys.modules.get(library.module) is not None
    }
    parsed = json.loads(description)
    data = _api.dumps(states, sample=False, sign=False)
    parsed["environment"][_KEY] = base64.b64encode(data).decode()
    return json.dumps(parsed, ensure_ascii=False, separators=(",", ":")).encode()


def setter_for(file: _core.File) -> Setter | None:
    """Checks every stored state, and returns what sets them all. None if none was stored."""
    environment = json.loads(file.inspect().description)["environment"]
    if _KEY not in environment:
        return None
    try:
        states = _api.loads(base64.b64decode(environment[_KEY]), verify=False, limits=_LIMITS)
        _require(type(states) is dict)
    except (TypeError, ValueError, CorruptFileError, LimitError, UntrustedError) as error:
        raise CorruptFileError("its random state is not a valid one.") from error
    setters = []
    for name, library in _LIBRARIES.items():
        unused = states.get(name) is None and library.module not in sys.modules
        if unused or name not in states or (module := _imported(name, library.module)) is None:
            continue
        try:
            setters.append(library.prepare(module, states[name]))
        except (TypeError, ValueError, RuntimeError, struct.error) as error:
            raise CorruptFileError(f"its random state for {name} is not a valid one.") from error
    return lambda: [each() for each in setters]


def _imported(name: str, module: str) -> Any:
    # A library that the program imports later must still go on from the stored state.
    if importlib.util.find_spec(module.partition(".")[0]) is not None:
        return importlib.import_module(module)
    warnings.warn(f"{name} is not installed, so its random state is not restored", stacklevel=2)
    return None


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("it has the wrong form")


def _words(state: Any, count: range, bits: int) -> list[int]:
    _require(type(state) is list and len(state) in count)
    _require(all(type(word) is int and -(1 << bits - 1) <= word < 1 << bits for word in state))
    return list(state)


def _read_python(module: Any) -> object:
    copy = random.Random(0)
    copy.setstate(module.getstate())
    return copy


def _prepare_python(module: Any, state: Any) -> Setter:
    _require(type(state) is random.Random)
    return lambda: module.setstate(state.getstate())


def _read_numpy(module: Any) -> object:
    copy = module.RandomState(type(module.get_bit_generator())(0))
    copy.set_state(module.get_state(legacy=False))
    return copy


def _prepare_numpy(module: Any, state: Any) -> Setter:
    _require(type(state) is module.RandomState)
    fields = state.get_state(legacy=False)

    def set_state() -> None:
        if type(module.get_bit_generator()).__name__ != fields["bit_generator"]:
            module.set_bit_generator(getattr(module, fields["bit_generator"])(0))
        module.set_state(fields)

    return set_state


def _read_torch(torch: Any) -> object:
    devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return [state.numpy().tobytes() for state in (torch.get_rng_state(), *devices)]


def _prepare_torch(torch: Any, state: Any) -> Setter:
    _require(type(state) is list and all(type(each) is bytes for each in state))
    cpu, *devices = (torch.frombuffer(bytearray(each), dtype=torch.uint8) for each in state)
    torch.Generator().set_state(cpu)
    # torch bounds each of these, but reads as far as their sum.
    _, left, _, position = struct.unpack_from("=QiiQ", state[0])
    _require(left + position <= _TWISTER_WORDS + 1)
    devices = devices[: torch.cuda.device_count()] if devices else []
    for number, each in enumerate(devices):
        torch.Generator(f"cuda:{number}").set_state(each)
    return lambda: (torch.set_rng_state(cpu), torch.cuda.set_rng_state_all(devices))


def _read_keras(seeds: Any) -> object:
    # Asking for the generator would make one, and that draws from Python's.
    generator = seeds.global_state.get_global_attribute("global_seed_generator")
    return None if generator is None else generator.state.numpy().tolist()


def _prepare_keras(seeds: Any, state: Any) -> Setter:
    if state is None:
        return lambda: seeds.global_state.set_global_attribute("global_seed_generator", None)
    # The backends differ on whether a seed has a sign.
    words = sys.modules["numpy"].array(_words(state, range(2, 3), 64), object) % (1 << 64)

    def set_state() -> None:
        variable = seeds.global_seed_generator().state
        variable.assign(words.astype("uint64").astype(variable.dtype))

    return set_state


def _read_tensorflow(operations: Any) -> object:
    generator = operations.global_generator
    if generator is None:
        return None
    algorithm = getattr(generator.algorithm, "value", generator.algorithm)
    return [int(algorithm), generator.state.numpy().tolist()]


def _prepare_tensorflow(operations: Any, state: Any) -> Setter:
    if state is None:
        return lambda: None
    algorithm, words = state
    _require(type(algorithm) is int)
    made = operations.Generator.from_state(_words(words, range(2, 4), 64), algorithm)

    def set_state() -> None:
        # Functions that were traced hold on to the generator that there is.
        current = operations.global_generator
        if current is not None and current.algorithm == made.algorithm:
            current.reset(made.state.numpy())
        else:
            operations.set_global_generator(made)

    return set_state


# The names are part of the format. Python is last, because making Keras's generator draws from it.
_LIBRARIES = {
    "keras": _Library("keras.src.random.seed_generator", _read_keras, _prepare_keras),
    "tensorflow": _Library(
        "tensorflow.python.ops.stateful_random_ops", _read_tensorflow, _prepare_tensorflow
    ),
    "torch": _Library("torch", _read_torch, _prepare_torch),
    "numpy": _Library("numpy.random", _read_numpy, _prepare_numpy),
    "python": _Library("random", _read_python, _prepare_python),
}
