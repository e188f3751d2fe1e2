"""Loggers, progress bars, weak references, caches, and what can never be saved."""

import contextvars
import functools
import gc
import hashlib
import io
import itertools
import logging
import logging.handlers
import multiprocessing
import queue
import random
import socket
import struct
import subprocess
import sys
import threading
import warnings
import weakref
import zlib
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
import tqdm
import tqdm.auto
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import firkin
from support import needs_of, quiet, round_trip


def trusted_copy(model):
    return round_trip(model, trust=needs_of(model))


def record(message):
    return logging.makeLogRecord({"msg": message, "levelno": 30, "name": "app"})


def test_a_named_logger_is_the_loaders_own_and_is_not_changed():
    logger = logging.getLogger("firkin_tests.named")
    logger.setLevel(logging.DEBUG)
    data = firkin.dumps((logger, logging.root, logging.LoggerAdapter(logger, {"run": 3})))
    logger.setLevel(logging.ERROR)
    named, root, adapter = firkin.loads(data)
    assert (named, root, adapter.logger, adapter.extra) == (
        logger,
        logging.root,
        logger,
        {"run": 3},
    )
    assert logger.level == logging.ERROR
    assert needs_of(logging.getLogger("a." * 200)) == ("logging.Logger",)


class Collector(logging.Handler):
    def __init__(self, prefix):
        super().__init__()
        self.prefix, self.lines = prefix, []

    def emit(self, record):
        self.lines.append(self.prefix + self.format(record))


def test_a_logger_of_the_models_own_keeps_its_handlers():
    logger, handler = logging.Logger("own", logging.INFO), Collector("> ")
    handler.setFormatter(logging.Formatter("{levelname} {message}", style="{"))
    handler.addFilter(logging.Filter("own"))
    logger.addHandler(handler)
    logger.info("before")
    with handler.lock:
        copy = trusted_copy(logger)
    copy.info("after")
    copy.debug("hidden")
    assert copy.handlers[0].lines == ["> INFO before", "> INFO after"]
    assert handler.lines == ["> INFO before"]


@pytest.mark.parametrize(
    "make",
    [
        functools.partial(logging.FileHandler, mode="w"),
        functools.partial(logging.FileHandler, mode="x"),
        functools.partial(logging.handlers.RotatingFileHandler, maxBytes=100),
        logging.handlers.TimedRotatingFileHandler,
        logging.handlers.WatchedFileHandler,
    ],
    ids=["w", "x", "rotating", "timed", "watched"],
)
def test_a_file_handler_needs_trust_opens_nothing_and_then_appends(tmp_path, make):
    path = tmp_path / "train.log"
    with closing(make(path)) as handler:
        handler.handle(record("one"))
        data, needs = firkin.dumps(handler), needs_of(handler)
        handler.handle(record("two"))
    assert needs == (f"{type(handler).__module__}.{type(handler).__name__}",)
    firkin.loads(data, trust=needs)
    with quiet():
        copy = firkin.loads(data, trust=needs)
    with closing(copy):
        copy.handle(record("three"))
    assert path.read_text() == "one\ntwo\nthree\n"


def test_stream_and_queue_handlers_work_again(capsys):
    handlers = logging.StreamHandler(), logging.handlers.QueueHandler(queue.Queue())
    to_stream, to_queue = trusted_copy(handlers)
    to_stream.handle(record("shown"))
    to_queue.handle(record("queued"))
    assert (capsys.readouterr().err, to_queue.queue.get_nowait().msg) == ("shown\n", "queued")


def test_a_connected_handler_connects_again_when_it_is_used():
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        handler = logging.handlers.SysLogHandler(server.getsockname())
        with closing(handler), closing(trusted_copy(handler)) as copy:
            copy.handle(record("again"))
        assert b"again" in server.recv(100)


class Epochs(tqdm.tqdm):
    def __init__(self, run, stream):
        self.run = run
        super().__init__(total=10, file=stream, desc="epochs", bar_format="{run} {n}{postfix}")

    @property
    def format_dict(self):
        return {**super().format_dict, "run": self.run}


@pytest.mark.parametrize("cls", [tqdm.tqdm, tqdm.auto.tqdm], ids=["std", "auto"])
def test_a_bar_goes_on_from_its_count_and_draws_nothing_as_it_loads(cls, capsys):
    with cls(range(10), "epochs", unit="run", mininterval=0, ncols=70) as bar:
        bar.update(4)
        bar.set_postfix(loss=0.5)
        capsys.readouterr()
        copy = trusted_copy(bar)
        assert capsys.readouterr().err == ""
        with copy:
            copy.update()
            assert "5/10" in capsys.readouterr().err
            assert (copy.desc, copy.unit, copy.postfix) == ("epochs", "run", "loss=0.5")
            assert (type(copy), copy.ncols, list(copy.iterable)) == (cls, 70, list(range(10)))
        assert (bar.n, bar.disable) == (4, False)


def test_a_bars_subclass_keeps_its_attributes_and_its_stream():
    stream = io.StringIO()
    with Epochs("r7", stream) as bar:
        bar.update(2)
        copy, stream = trusted_copy((bar, stream))
    copy.update()
    copy.close()
    assert stream.getvalue().endswith("\rr7 3\n")


def test_closed_and_disabled_bars_stay_silent(capsys):
    finished = tqdm.tqdm((i for i in range(9)), "done")
    for step in finished:
        if step == 2:
            break
    capsys.readouterr()
    finished, hidden = trusted_copy((finished, tqdm.tqdm([1, 2], disable=True)))
    finished.update()
    finished.close()
    assert (finished.n, str(finished)[:9], list(hidden)) == (2, "done: 2it", [1, 2])
    assert capsys.readouterr().err == ""


class Node:
    def __init__(self, name):
        self.name = name

    def __call__(self):
        return self.name

    def greet(self):
        return f"hello {self.name}"


FREED = []


def note_freed(reference):
    FREED.append(reference)


def test_weak_references_follow_their_targets_copy():
    node, array = Node("n"), np.arange(3)
    node.me = weakref.ref(node)
    weak = [weakref.proxy(node), weakref.WeakMethod(node.greet), weakref.proxy(array)]
    (proxy, method, numbers), node, array = trusted_copy([weak, node, array])
    assert (node.me(), proxy(), method()(), numbers.sum()) == (node, "n", "hello n", 3)
    del node, array
    gc.collect()
    assert method() is None
    with pytest.raises(ReferenceError):
        numbers.sum()


@pytest.mark.parametrize(
    "make",
    [weakref.ref, weakref.proxy, lambda node, call: weakref.WeakMethod(node.greet, call)],
    ids=["ref", "proxy", "method"],
)
def test_a_weak_references_callback_is_kept(make):
    node = Node("n")
    weak = make(node, note_freed)
    copy, target = trusted_copy((weak, node))
    FREED.clear()
    del target
    assert [id(reference) for reference in FREED] == [id(copy)]
    del weak


def test_a_reference_to_something_outside_the_model_comes_back_dead_with_a_warning():
    outside = Node("outside")
    model = [{weakref.ref(outside)}, weakref.proxy(outside), weakref.WeakMethod(outside.greet)]
    with pytest.warns(firkin.DroppedWarning, match="comes back dead"):
        (reference,), proxy, method = round_trip(model)
    assert (reference(), method()) == (None, None)
    with pytest.raises(ReferenceError):
        proxy()


def test_a_reference_to_a_librarys_class_stays():
    assert round_trip(weakref.ref(StandardScaler))() is StandardScaler


def test_weak_containers_lose_only_what_the_model_does_not_hold_and_do_not_warn():
    inside, outside, reached = Node("in"), Node("out"), Node("reached")
    inside.members = weakref.WeakSet([inside, outside, reached])
    inside.by_name = weakref.WeakValueDictionary(a=outside, b=inside, c=reached)
    inside.results = weakref.WeakKeyDictionary({outside: (i for i in "x"), inside: reached})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        copy = trusted_copy(inside)
    assert sorted(node.name for node in copy.members) == ["in", "reached"]
    assert dict(copy.by_name) == {"b": copy, "c": copy.results[copy]}
    assert (len(copy.results), len(inside.results), len(inside.members)) == (1, 2, 3)
    del copy.results[copy]
    gc.collect()
    assert list(copy.by_name) == ["b"]


def test_a_proxy_cannot_carry_a_model_into_a_slot_for_data():
    inner, outer = StandardScaler(), StandardScaler()
    outer.notes = weakref.proxy(inner)
    assert needs_of([inner, outer]) == ("sklearn.preprocessing._data.StandardScaler",)


def test_a_finalizer_is_not_run_for_the_copy():
    node, calls = Node("n"), []
    node.finalizer = weakref.finalize(node, calls.append, "freed")
    with pytest.warns(firkin.DroppedWarning, match="detached"):
        copy = round_trip(node, trust=[Node])
    assert (copy.finalizer.alive, copy.finalizer(), node.finalizer.alive) == (False, None, True)
    del copy, node
    assert calls == ["freed"]


def test_a_cache_comes_back_empty_with_its_settings():
    node = Node("n")
    node.cached = functools.lru_cache(3, typed=True)(node.greet)
    node.cached.label = "mine"
    node.cached()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        copy = trusted_copy(node)
    copy.name = "copy"
    assert (copy.cached(), copy.cached.label) == ("hello copy", "mine")
    assert copy.cached.cache_parameters() == {"maxsize": 3, "typed": True}
    assert node.cached.cache_info().currsize == 1


def test_a_cache_calls_its_own_function_whatever_it_claims_to_wrap():
    disguised = functools.wraps(max)(functools.cache(min))
    assert trusted_copy(disguised)(1, 2) == 1


def test_a_cache_may_be_called_only_if_its_function_may():
    assert needs_of(FunctionTransformer(functools.cache(abs))) == ()
    assert needs_of(functools.cache(StandardScaler)) == ("functools._lru_cache_wrapper",)


def test_small_native_helpers_load_with_no_trust():
    steps, finished = itertools.count(), (i for i in "a")
    next(steps), list(finished)
    model = (steps, itertools.count(0.5, -2), struct.Struct("<h"), hashlib.sha256(), finished)
    steps, down, short, digest, finished = round_trip(model)
    assert (next(steps), next(steps), next(model[0]), next(down), next(down)) == (
        1,
        2,
        1,
        0.5,
        -1.5,
    )
    assert (short.pack(1), digest.name, list(finished)) == (b"\1\0", "sha256", [])


def test_a_source_of_entropy_and_an_endless_count_come_back():
    entropy, endless = round_trip((random.SystemRandom(), itertools.count(float("inf"))))
    assert (type(entropy), next(endless)) == (random.SystemRandom, float("inf"))


def test_a_memoryview_keeps_its_shape_and_only_the_bytes_that_it_shows():
    data = bytearray(range(8))
    part = memoryview(b"secret, public")[8:]
    assert b"secret" not in firkin.dumps(part, compress="none")
    data, grid, part = round_trip((data, memoryview(data).cast("B", (2, 4)), part))
    data[5] = 50
    assert (grid[1, 1], part.tobytes(), part.readonly) == (50, b"public", True)


async def _coroutine():
    pass


def _running_thread(stack):
    stop = threading.Event()
    thread = threading.Thread(target=stop.wait)
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop.set)
    return thread


UNSAVABLE = {
    "keeps its place in running code": lambda stack: (i for i in "ab"),
    "Await it": lambda stack: stack.enter_context(closing(_coroutine())),
    "a running thread": _running_thread,
    "Keep its target": lambda stack: threading.Timer(1, print),
    "a process cannot": lambda stack: multiprocessing.Process(),
    "its other end": lambda stack: stack.enter_context(multiprocessing.Pipe()[0]),
    "connect again": lambda stack: stack.enter_context(socket.socket()),
    "call stack": lambda stack: sys._getframe(),
    "running program": lambda stack: stack.enter_context(
        subprocess.Popen([sys.executable, "-c", "input"], stdin=subprocess.PIPE)
    ),
    "hexdigest": lambda stack: hashlib.sha256(b"fed"),
    "Finish the stream": lambda stack: zlib.compressobj(),
    "variables of this process": lambda stack: contextvars.copy_context(),
}


@pytest.mark.parametrize("reason", UNSAVABLE)
def test_what_cannot_be_saved_is_named_with_its_own_reason(reason):
    with ExitStack() as stack:
        inbox = queue.Queue()
        inbox.put(UNSAVABLE[reason](stack))
        with pytest.raises(firkin.UnsavableError, match=rf"(?s)\.inbox\.queue\[0\].*{reason}"):
            firkin.dumps(SimpleNamespace(inbox=inbox))
