"""Runs a script whose own classes and functions must reach its workers."""

import os
import subprocess
import sys
import textwrap

PRELUDE = """
import os, queue, sys, threading, weakref
import firkin, firkin.parallel

def make_trainer():
    class Trainer:
        def __init__(self):
            self.lock, self.events, self.me = threading.Lock(), queue.Queue(2), weakref.ref(self)
            self.scale, self.workers = (lambda x: 2 * x), []

    trainer = Trainer()
    trainer.lock.acquire()
    return trainer

def make_step(amount):
    def step(trainer):
        with trainer.lock:
            trainer.events.put(trainer.scale(amount))
        trainer.workers.append(os.getpid())
        return trainer

    return step

def check(result, original, events):
    assert type(result) is type(original) and result.me() is result, result
    assert list(result.events.queue) == events and result.scale(4) == 8
    assert result.workers and os.getpid() not in result.workers
    assert original.events.empty() and original.lock.locked()
"""


def run_script(folder, body, *args, top="", env=None, from_file=True, timeout=240):
    """`body` goes under the script's `__main__` guard, and `top` before it."""
    guarded = textwrap.indent(textwrap.dedent(body), "    ")
    source = f"{PRELUDE}\n{textwrap.dedent(top)}\nif __name__ == '__main__':\n{guarded}"
    (folder / "train.py").write_text(source)
    done = subprocess.run(
        [sys.executable, *(["train.py"] if from_file else ["-c", source]), *args],
        cwd=folder,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done
