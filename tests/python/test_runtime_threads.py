"""Locks, queues and thread-local data come back new, and the originals are left as they were."""

import asyncio
import contextvars
import heapq
import os
import queue
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from sklearn.preprocessing import StandardScaler

import firkin
from support import adapted, needs_of, quiet, round_trip


def in_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result(timeout=30)


def drain(items):
    return [items.get_nowait() for _ in range(items.qsize())]


@pytest.mark.parametrize(
    "make", [threading.Lock, threading.RLock, threading.Condition, threading.BoundedSemaphore]
)
def test_a_lock_that_another_thread_holds_comes_back_free_and_stays_held(make):
    lock = make()
    with ThreadPoolExecutor(1) as holder:
        assert holder.submit(lock.acquire).result()
        copy = round_trip(lock)
        assert type(copy) is type(lock)
        assert copy.acquire(blocking=False)
        assert not lock.acquire(blocking=False)


def test_a_shared_lock_stays_shared():
    lock = threading.Lock()
    condition, same, acquire = round_trip((threading.Condition(lock), lock, lock.acquire))
    with condition:
        assert same.locked()
        assert not acquire(blocking=False)
    assert not lock.locked()


def test_events_keep_their_flags_and_semaphores_their_counts():
    raised, counter = threading.Event(), threading.Semaphore(0)
    raised.set()
    counter.release(2)
    raised, clear, counter = round_trip((raised, threading.Event(), counter))
    assert (raised.wait(0), clear.wait(0)) == (True, False)
    assert [counter.acquire(blocking=False) for _ in range(3)] == [True, True, False]


def test_a_barrier_comes_back_with_nobody_waiting():
    barrier = threading.Barrier(2, timeout=20)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(barrier.wait)
        while not barrier.n_waiting:
            pass
        copy = round_trip(barrier)
        assert {barrier.wait(), waiting.result()} == {0, 1}
    assert (copy.parties, copy.n_waiting, copy.broken) == (2, 0, False)


@pytest.mark.parametrize("cls", [queue.Queue, queue.LifoQueue, queue.PriorityQueue])
def test_a_queue_keeps_its_limit_order_and_unfinished_tasks(cls):
    original = cls(3)
    for item in (5, 1, 3):
        original.put(item)
    original.get()
    original.put(4)
    with original.mutex:
        copy = round_trip(original)
    assert (type(copy), copy.full(), copy.unfinished_tasks) == (cls, True, 4)
    assert drain(copy) == drain(original)
    assert copy.not_empty._lock is copy.mutex


@pytest.mark.parametrize(("put", "taken"), [(0, 0), (1, 1), (3, 0), (9, 2), (40, 29), (8, 7)])
def test_a_simple_queue_is_read_without_taking_its_items(put, taken):
    original = queue.SimpleQueue()
    for item in range(put):
        original.put([item])
    for _ in range(taken):
        original.get()
    original.put(None)
    expected = [*([item] for item in range(taken, put)), None]
    assert drain(round_trip(original)) == drain(original) == expected
    assert round_trip(original).empty()


@pytest.mark.parametrize("cls", [queue.Queue, queue.SimpleQueue])
def test_a_queue_may_hold_itself_and_its_owner(cls):
    owner = SimpleNamespace(inbox=cls())
    owner.inbox.put(owner)
    owner.inbox.put(owner.inbox)
    copy = round_trip(owner)
    first, second = drain(copy.inbox)
    assert first is copy
    assert second is copy.inbox


@pytest.mark.parametrize("cls", [queue.Queue, queue.SimpleQueue])
def test_a_queue_in_use_is_saved_as_it_was_at_one_moment(cls):
    busy, stop = cls(), threading.Event()
    for item in range(5):
        busy.put(item)

    def churn():
        while not stop.is_set():
            busy.put(busy.get() + 5)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(churn)
        try:
            copies = [drain(round_trip(busy)) for _ in range(30)]
        finally:
            stop.set()
    for items in copies:
        assert len(items) in (4, 5)
        assert items == list(range(items[0], items[0] + len(items)))


class Ranked(queue.Queue):
    def __init__(self, key):
        self.key = key
        super().__init__()
        self.drained = threading.Condition(self.mutex)

    def _init(self, maxsize):
        self.heap = []

    def _qsize(self):
        return len(self.heap)

    def _put(self, item):
        heapq.heappush(self.heap, (self.key(item), item))

    def _get(self):
        return heapq.heappop(self.heap)[1]


class Labelled(threading.Event):
    __slots__ = ("label",)
    __firkin_transient__ = ("cache",)

    def __init__(self, label):
        super().__init__()
        self.label, self.cache, self.me = label, [1], self


class Tagged(queue.SimpleQueue):
    pass


class PerThread(threading.local):
    def __init__(self, start, *, step):
        self.count, self.step = start, step


def test_subclasses_keep_their_own_attributes_and_need_trust():
    ranked, tagged = Ranked(abs), Tagged()
    for item in (-3, 1, 2):
        ranked.put(item)
        tagged.put(item)
    tagged.tag = ["kept"]
    model = (ranked, Labelled("go"), tagged)
    assert {name.rpartition(".")[2] for name in needs_of(model)} >= {"Ranked", "Labelled", "Tagged"}

    ranked, labelled, tagged = round_trip(model, trust=[Ranked, Labelled, Tagged])
    assert drain(ranked) == [1, 2, -3]
    with ranked.drained:
        assert ranked.mutex.locked()
    assert (labelled.label, labelled.cache, labelled.me) == ("go", None, labelled)
    assert (tagged.tag, drain(tagged)) == (["kept"], [-3, 1, 2])


def test_a_thread_local_gives_the_savers_values_to_the_loader_alone():
    local = threading.local()
    local.scale = 2
    copy = round_trip(local)
    assert copy.scale == 2
    assert in_a_thread(lambda: vars(copy)) == {}


def test_other_threads_start_a_thread_local_subclass_from_its_arguments():
    local = PerThread(10, step=3)
    local.count += 1
    copy = round_trip(local, trust=[PerThread])
    assert copy.count == 11
    assert in_a_thread(lambda: vars(copy)) == {"count": 10, "step": 3}


def test_a_context_variable_keeps_its_default_and_its_value():
    mode, unset = contextvars.ContextVar("mode", default=None), contextvars.ContextVar("unset")
    mode.set("train")
    mode, unset = round_trip((mode, unset))
    assert (mode.name, mode.get(), in_a_thread(mode.get)) == ("mode", "train", None)
    with pytest.raises(LookupError):
        unset.get()


def test_asyncio_objects_move_to_another_event_loop():
    async def save():
        lock, jobs, done = asyncio.Lock(), asyncio.PriorityQueue(2), asyncio.Event()
        slots = asyncio.BoundedSemaphore(1)
        await lock.acquire()
        await slots.acquire()
        done.set()
        await jobs.put(7)
        await jobs.put(3)
        waiting = [asyncio.create_task(each) for each in (lock.acquire(), jobs.put(1))]
        await asyncio.sleep(0)
        data = firkin.dumps((lock, asyncio.Condition(lock), jobs, done, slots))
        assert lock.locked()
        with pytest.raises(firkin.UnsavableError, match="belongs to its event loop"):
            firkin.dumps(waiting)
        return data

    async def use(lock, condition, jobs, done, slots):
        async with condition, slots:
            assert lock.locked()
        assert (jobs.full(), done.is_set()) == (True, True)
        joined = asyncio.create_task(jobs.join())
        for expected in (3, 7):
            await asyncio.sleep(0)
            assert not joined.done()
            assert await jobs.get() == expected
            jobs.task_done()
        await asyncio.wait_for(joined, 30)

    asyncio.run(use(*firkin.loads(asyncio.run(save()))))


@pytest.mark.filterwarnings("ignore::firkin.DroppedWarning")
def test_exclude_reaches_into_runtime_objects_and_leaves_them_working():
    jobs, local = queue.Queue(), threading.local()
    jobs.put(1)
    local.rows, local.scale = (row for row in "ab"), 2
    jobs, local = round_trip([jobs, local], exclude=[threading.Condition, "[1].rows"])
    assert (jobs.get(timeout=30), vars(local)) == (1, {"rows": None, "scale": 2})


def test_an_estimator_that_was_given_a_lock_loads_with_no_trust():
    scaler = StandardScaler().fit([[0], [2]])
    scaler.lock = threading.Lock()
    assert round_trip(scaler).transform([[2]]).tolist() == [[1]]


def test_a_load_with_no_trust_starts_and_opens_nothing():
    finished = Future()
    finished.set_result(1)
    with ThreadPoolExecutor(3) as pool:
        pool.submit(int).result()
        data = firkin.dumps(
            [pool, finished, queue.Queue(), queue.SimpleQueue(), asyncio.Queue(), threading.local()]
        )
    firkin.loads(data)
    before = threading.active_count(), len(os.listdir("/dev/fd"))
    with quiet():
        model = firkin.loads(data)
    assert (threading.active_count(), len(os.listdir("/dev/fd"))) == before
    assert model[1].result() == 1


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (threading.Barrier(2, action=dict), "threading.Barrier"),
        (ThreadPoolExecutor(1, initializer=dict), "concurrent.futures.thread.ThreadPoolExecutor"),
        (ThreadPoolExecutor(10**6), "concurrent.futures.thread.ThreadPoolExecutor"),
        (
            adapted(threading.Event, "threads.event", (None, {"_flag": True, "wait": abs})),
            "threading.Event",
        ),
        (adapted(threading.Condition, "threads.condition", lock=[]), "threading.Condition"),
        (
            adapted(
                threading.local, "threads.local", (None, {"__class__": 1}), args=(), keywords={}
            ),
            "_thread._local",
        ),
        (
            adapted(
                Future,
                "futures.future",
                (None, {"_state": "PENDING", "_result": None, "_exception": None}),
            ),
            "concurrent.futures._base.Future",
        ),
    ],
    ids=["action", "initializer", "size", "method", "lock", "special", "pending"],
)
def test_what_is_not_fresh_and_idle_needs_trust(model, name):
    assert needs_of(model) == (name,)


def test_copies_of_one_shared_list_count_against_the_budget():
    items = list(range(1000))
    data = firkin.dumps(
        [adapted(queue.SimpleQueue, "threads.simple_queue", items) for _ in range(200)]
    )
    with pytest.raises(firkin.LimitError):
        firkin.loads(data, limits=firkin.Limits(max_bytes=500_000))
