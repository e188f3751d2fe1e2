"""Pools come back idle, and what processes share comes back new."""

import multiprocessing
import os
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from types import SimpleNamespace

import joblib
import pytest
from joblib.externals import loky
from sklearn.utils.parallel import Parallel, delayed

import firkin
from support import needs_of, round_trip

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
FORK, SPAWN = multiprocessing.get_context("fork"), multiprocessing.get_context("spawn")


def trusted_copy(model):
    return round_trip(model, trust=needs_of(model))


class Owner:
    def __init__(self, cls):
        self.started = []
        self.pool = cls(1, initializer=self.start, initargs=("ready",))

    def start(self, word):
        self.started.append(word)


def test_a_busy_thread_pool_comes_back_idle_and_says_what_it_left():
    release = threading.Event()
    with ThreadPoolExecutor(1, "loader") as pool:
        work = [pool.submit(release.wait, 30) for _ in range(3)]
        try:
            with pytest.warns(firkin.DroppedWarning, match="unfinished tasks"):
                copy = round_trip(pool)
            with pytest.raises(firkin.UnsavableError, match="has not finished"):
                firkin.dumps(work)
        finally:
            release.set()
    assert [each.result() for each in work] == [True] * 3
    with copy:
        assert (copy._max_workers, copy._threads) == (1, set())
        assert copy.submit(lambda: threading.current_thread().name).result() == "loader_0"


@pytest.mark.parametrize("cls", [ThreadPoolExecutor, ThreadPool])
def test_an_initializer_may_be_a_method_of_the_pools_owner(cls):
    owner = Owner(cls)
    with owner.pool:
        list(owner.pool.map(abs, [1]))
        copy = trusted_copy(owner)
    assert copy.started == ["ready"]
    with copy.pool:
        assert list(copy.pool.map(abs, [-1])) == [1]
    assert (copy.started, owner.started) == (["ready", "ready"], ["ready"])


@pytest.mark.parametrize(
    "cls", [ThreadPoolExecutor, ProcessPoolExecutor, loky.ProcessPoolExecutor], ids=str
)
def test_an_executor_that_was_shut_down_stays_so(cls):
    with cls(1) as pool:
        pass
    with pytest.raises(RuntimeError, match="shutdown"):
        trusted_copy(pool).submit(int)


def test_finished_futures_keep_their_outcomes():
    done, failed, cancelled = Future(), Future(), Future()
    done.set_result([1])
    done.add_done_callback(lambda future: None)
    failed.set_exception(KeyError("lost"))
    cancelled.cancel()
    done, failed, cancelled = round_trip((done, failed, cancelled))
    assert (done.result(0), failed.exception(0).args, cancelled.cancelled()) == (
        [1],
        ("lost",),
        True,
    )


def test_a_process_executor_keeps_its_size_and_start_method():
    with ProcessPoolExecutor(2, SPAWN) as pool:
        assert needs_of(pool) == ("concurrent.futures.process.ProcessPoolExecutor",)
        copy = trusted_copy(pool)
    with copy:
        assert (copy._max_workers, copy._mp_context, copy._processes) == (2, SPAWN, {})
        assert copy.submit(os.getppid).result(60) == os.getpid()


def test_a_process_pool_starts_its_workers_when_it_is_first_used():
    with FORK.Pool(2, maxtasksperchild=5) as pool:
        result = pool.map_async(abs, [-1, -2])
        result.wait(60)
        before = multiprocessing.active_children()
        # The second copy is of one that has not started.
        copy = trusted_copy(trusted_copy(SimpleNamespace(pool=pool, map=pool.map, result=result)))
        assert multiprocessing.active_children() == before
        assert pool.map(abs, [-3]) == [3]
    assert copy.result.get(0) == [1, 2]
    assert copy.map(abs, [-4]) == [4]
    assert (len(copy.pool._pool), copy.pool._ctx, copy.pool._maxtasksperchild) == (2, FORK, 5)
    copy.pool.close()
    copy.pool.join()
    assert not any(worker.is_alive() for worker in copy.pool._pool)


@pytest.mark.parametrize("ending", ["close", "terminate"])
def test_a_pool_can_end_before_it_starts_and_then_stays_closed(ending):
    with ThreadPool(1) as pool:
        copy = trusted_copy(pool)
    getattr(copy, ending)()
    copy.join()
    for closed in (copy, trusted_copy(copy), trusted_copy(pool)):
        with pytest.raises(ValueError, match="not running"):
            closed.map(abs, [1])


def test_a_reusable_executor_comes_back_as_one_of_its_own():
    shared = loky.get_reusable_executor(1)
    copy = trusted_copy(shared)
    with copy:
        assert copy.submit(abs, -1).result(60) == 1
    assert loky.get_reusable_executor(1) is shared


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "sequential"])
def test_a_parallel_that_is_in_use_keeps_its_settings(backend):
    with Parallel(2, backend=backend, batch_size=3, max_nbytes="2K", pre_dispatch=4) as parallel:
        parallel.label = "mine"
        parallel(delayed(abs)(-i) for i in range(2))
        copy = trusted_copy(parallel)
        assert parallel(delayed(abs)(-i) for i in range(2)) == [0, 1]
    assert type(copy._backend) is type(parallel._backend)
    assert (type(copy), copy.n_jobs, copy.batch_size, copy.label) == (Parallel, 2, 3, "mine")
    assert copy._backend_kwargs == parallel._backend_kwargs
    assert copy(delayed(abs)(-i) for i in range(3)) == [0, 1, 2]


def test_a_parallel_keeps_its_default_backend():
    assert type(trusted_copy(joblib.Parallel(2))._backend).__name__ == "LokyBackend"


@pytest.mark.parametrize("context", [FORK, SPAWN], ids=["fork", "spawn"])
def test_locks_between_processes_come_back_free_and_separate(context):
    lock, slots, ready = context.Lock(), context.BoundedSemaphore(2), context.Event()
    ready.set()
    model = (lock, context.Condition(lock), slots, ready, context.Barrier(1), context.Semaphore(3))
    with lock, slots:
        mine, condition, slots, ready, barrier, counter = trusted_copy(model)
        with condition:
            assert not mine.acquire(False)
    assert (slots.get_value(), counter.get_value(), ready.is_set()) == (2, 3, True)
    assert barrier.wait(30) == 0
    assert (mine._semlock.name is None) == (context is FORK)


@pytest.mark.parametrize("size", [0, 10, 50_000, 300_000])
def test_a_queue_between_processes_keeps_its_items_wherever_they_wait(size):
    original = FORK.JoinableQueue(4)
    items = [(i, bytes([i]) * size) for i in range(4)]
    for item in items:
        original.put(item)
    try:
        copy = trusted_copy(original)
    finally:
        assert [original.get(timeout=30) for _ in items] == items
    assert copy.full()
    assert [copy.get(timeout=30) for _ in items] == items
    for _ in items:
        copy.task_done()
    copy.join()


def test_simple_and_empty_queues_and_shared_values_come_back():
    simple = FORK.SimpleQueue()
    simple.put("first")
    model = (simple, FORK.Queue(), FORK.Value("d", 0.5), FORK.Array("i", [1, 2]))
    model += (FORK.Array("c", b"ab\0c"),)
    copy, empty, number, numbers, text = trusted_copy(model)
    assert copy.get() == simple.get() == "first"
    assert (empty.empty(), empty.full()) == (True, False)
    with number.get_lock():
        number.value += 1
    assert (number.value, model[2].value, numbers[:], text.raw) == (1.5, 0.5, [1, 2], b"ab\0c")
