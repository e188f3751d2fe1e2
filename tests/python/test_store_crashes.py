"""A version that was acknowledged survives kill -9, other writers, gc and a full disk."""

import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import firkin
from store_support import (
    FULL,
    assert_holds,
    assert_nothing_lost,
    kill_writers,
    packs_in,
    put_run,
    write_runs,
)
from support import run_python


def test_kill_9_during_put_and_gc_loses_nothing(tmp_path):
    kill_writers(tmp_path, 200 if FULL else 24)
    assert len(assert_holds(firkin.Store(tmp_path), {})) >= 5


def test_eight_processes_write_at_once_beside_a_gc(tmp_path):
    script = """
        import multiprocessing, sys, firkin
        from store_support import assert_nothing_lost, write_runs

        def write(writer):
            start.wait()
            # They race to make the store, too.
            return write_runs(firkin.Store(sys.argv[1]), writer, int(sys.argv[2]))

        forking = multiprocessing.get_context("fork")
        start = forking.Barrier(9)
        with forking.Pool(8) as pool:
            writing = pool.map_async(write, range(8), chunksize=1)
            start.wait()
            store, collected = firkin.Store(sys.argv[1]), 0
            while not writing.ready():
                collected += store.gc().packs_removed
            assert_nothing_lost(store, writing.get())
        print(collected)
    """
    assert int(run_python(script, tmp_path / "new", 100 if FULL else 12)) > 0


def test_threads_share_one_store(tmp_path):
    store, done = firkin.Store(tmp_path), threading.Event()

    def collect():
        while not done.wait(0.01):
            store.gc()

    with ThreadPoolExecutor(5) as pool:
        collecting = pool.submit(collect)
        try:
            results = list(pool.map(lambda writer: write_runs(store, writer, 8), range(4)))
        finally:
            done.set()
        collecting.result()
    assert_nothing_lost(store, results)


def test_a_full_disk_fails_a_call_and_loses_nothing(tmp_path):
    store = firkin.Store(tmp_path)
    kept = {("run", put_run(store, "run", seed)): seed for seed in range(4)}
    store.remove("run", 1)
    del kept["run", 1]
    packs = packs_in(tmp_path)
    script = """
        import resource, signal, sys, firkin
        from store_support import put_run

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        store = firkin.Store(sys.argv[1])
        new, equal = (lambda seed=seed: put_run(store, "run", seed) for seed in (9, 3))
        for room, call in (
            (0, new), (10_000, new), (20, equal), (20, lambda: store.remove("run")), (20, store.gc)
        ):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
            try:
                print("succeeded:", call())
            except OSError as error:
                print(error.errno)
            assert len(store.get("run")) == 4
    """
    assert run_python(script, tmp_path).split() == [str(errno.EFBIG)] * 5
    assert assert_holds(store, kept) == kept
    assert packs_in(tmp_path) == packs

    kept["run", put_run(store, "run", 9)] = 9
    assert store.gc().freed > 0
    assert assert_holds(store, kept) == kept
