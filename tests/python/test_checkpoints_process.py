"""Checkpoints and the life of a process: failures in the background, exit, Ctrl-C and fork."""

import errno
import textwrap

import numpy as np
import pytest

from checkpoint_support import run_script
from firkin import Checkpoints
from store_support import weights

PRELUDE = """
import atexit, multiprocessing, os, resource, signal, sys, threading, time
import firkin
from store_support import weights

checkpoints = firkin.Checkpoints(sys.argv[1], keep_last=1)

def fill_the_disk(limit=10_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

def hold_writes(until):
    write = checkpoints._write
    checkpoints._write = lambda *args: (until(), write(*args))
"""


def run(code, folder):
    return run_script(PRELUDE + textwrap.dedent(code), folder)


def assert_latest(folder, step):
    checkpoints = Checkpoints(folder)
    assert np.array_equal(checkpoints.restore(), weights(step))
    assert checkpoints.steps() == [step]


def test_a_failure_is_raised_once_by_the_next_call_and_costs_no_older_checkpoint(tmp_path):
    code = """
    checkpoints.save(0, weights(0))
    checkpoints.wait()
    fill_the_disk()
    later = checkpoints.wait, checkpoints.steps, checkpoints.restore, checkpoints.close
    for call in (*later, lambda: checkpoints.save(2, None)):
        checkpoints.save(1, weights(1))
        try:
            call()
        except OSError as error:
            print(error.errno, "step 1" in str(error) and "not saved" in str(error))
        assert checkpoints.steps() == [0]
    fill_the_disk(resource.RLIM_INFINITY)
    checkpoints.save(3, weights(3))
    """
    done = run(code, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [f"{errno.EFBIG} True"] * 5
    assert_latest(tmp_path, 3)


def test_a_failure_that_nobody_asked_about_fails_the_process(tmp_path):
    code = """
    atexit.register(print, "other handlers ran")
    fill_the_disk()
    checkpoints.save(1, weights(1))
    del checkpoints
    """
    done = run(code, tmp_path)
    assert (done.returncode, done.stdout) == (1, "other handlers ran\n")
    assert "step 1" in done.stderr


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_a_pending_save_is_finished_at_exit(tmp_path, ending, status):
    code = f"""
    hold_writes(lambda: time.sleep(0.1))
    checkpoints.save(1, weights(1))
    {ending}
    """
    assert run(code, tmp_path).returncode == status
    assert_latest(tmp_path, 1)


def test_an_exit_handler_may_save(tmp_path):
    assert run("atexit.register(checkpoints.save, 1, weights(1))", tmp_path).stderr == ""
    assert_latest(tmp_path, 1)


def test_save_returns_before_the_write_and_ctrl_c_stops_only_the_wait(tmp_path):
    code = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    allowed = threading.Event()
    hold_writes(allowed.wait)
    model = weights(1)
    checkpoints.save(1, model)
    model[:] = 0
    try:
        threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        checkpoints.save(2, model)
    except KeyboardInterrupt:
        print("interrupted")
    allowed.set()
    """
    done = run(code, tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "interrupted\n", "")
    assert_latest(tmp_path, 1)


def test_ctrl_c_ends_the_wait_at_exit(tmp_path):
    code = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def interrupt_at_exit():
        while not firkin._background._exiting:
            time.sleep(0.01)
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(600)
    hold_writes(interrupt_at_exit)
    checkpoints.save(1, weights(1))
    """
    done = run(code, tmp_path)
    assert done.returncode == 130
    assert "may be missing" in done.stderr


def test_a_forked_child_neither_waits_for_its_parents_save_nor_repeats_it(tmp_path):
    code = """
    allowed = threading.Event()
    hold_writes(allowed.wait)
    checkpoints.save(1, weights(1, 1 << 20))
    if os.fork() == 0:
        del checkpoints._write
        assert checkpoints.steps() == []
        checkpoints.save(0, weights(0, 1 << 20))
        assert (checkpoints.restore() == weights(0, 1 << 20)).all()
        sys.exit()
    assert os.wait()[1] == 0
    allowed.set()
    assert (checkpoints.restore() == weights(1, 1 << 20)).all()
    print([each.version for each in firkin.Store(sys.argv[1]).list()])
    """
    done = run(code, tmp_path)
    assert (done.returncode, done.stdout) == (0, "[2]\n"), done.stderr


def test_a_worker_process_finishes_its_save_or_fails(tmp_path):
    code = """
    def work(step, prepare):
        prepare()
        checkpoints.save(step, weights(step))
    for args in ((1, lambda: hold_writes(lambda: time.sleep(0.1))), (2, fill_the_disk)):
        worker = multiprocessing.get_context("fork").Process(target=work, args=args)
        worker.start()
        worker.join()
        print(worker.exitcode)
    """
    assert run(code, tmp_path).stdout.split() == ["0", "1"]
    assert_latest(tmp_path, 1)


def test_memory_holds_one_copy_however_fast_saves_come(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRKIN_THREADS", "2")
    code = """
    def peak():
        return next(int(it.split()[1]) << 10 for it in open("/proc/self/status") if "HWM" in it)
    import numpy
    model = numpy.ones(64 << 20, "u1")
    before = peak()
    for step in range(5):
        checkpoints.save(step, model)
    checkpoints.wait()
    print((peak() - before) / model.nbytes)
    """
    done = run(code, tmp_path)
    assert 0.9 < float(done.stdout) < 1.9, done.stderr
