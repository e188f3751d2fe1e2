"""What the tests of stores share: models that overlap, ways to damage a store, and busy writers."""

import collections
import itertools
import json
import os
import random
import signal
import statistics
import time
import traceback
from pathlib import Path

import numpy as np

import firkin
from support import run_python

FULL = os.environ.get("FIRKIN_FULL") == "1"


def weights(seed, size=50_000):
    return np.random.default_rng(seed).standard_normal(size, np.float32)


def packs_in(folder):
    return set(Path(folder).glob("packs/*"))


def bytes_in(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def damage(path, how):
    data = bytearray(path.read_bytes())
    path.unlink()
    if how == "flip":
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    elif how == "truncate":
        path.write_bytes(data[: len(data) // 2])


def run_of(seed):
    """One array is in all runs, one differs a little, one comes and goes, and one is its own."""
    tuned = weights(1, 10_000)
    tuned[seed % 97 :: 97] += seed
    return [weights(0, 10_000), tuned, weights(2 + seed % 5, 5_000), weights(10 + seed, 5_000)]


def put_run(store, name, seed):
    return store.put(name, run_of(seed), {"seed": seed})


def assert_holds(store, kept, removed=()):
    """`kept` gives the seed of each (name, version). Whatever else is listed must be whole too."""
    listed = {(each.name, each.version): each.metadata["seed"] for each in store.list()}
    assert kept.items() <= listed.items(), kept.items() - listed.items()
    assert not listed.keys() & set(removed)
    for chosen, seed in listed.items():
        assert [a.tobytes() for a in store.get(*chosen)] == [a.tobytes() for a in run_of(seed)]
    found = store.check()
    assert (found.ok, found.versions) == (True, len(listed)), str(found)
    return listed


def write_runs(store, writer, count):
    """Competes for one name, and removes every other version, so that gc has packs to rewrite."""
    kept, removed = {}, []
    for seed in range(writer * count, (writer + 1) * count):
        version = put_run(store, "shared", seed)
        assert np.array_equal(store.get("shared", version)[1], run_of(seed)[1])
        if seed % 2:
            kept["shared", version] = seed
        else:
            assert store.remove("shared", version) == [version]
            removed.append(("shared", version))
    return kept, removed


def assert_nothing_lost(store, results):
    """`results` are those of `write_runs`."""
    kept = [pair for each, _ in results for pair in each.items()]
    removed = [chosen for _, each in results for chosen in each]
    numbers = sorted(version for _, version in [*dict(kept), *removed])
    assert numbers == list(range(1, len(kept) + len(removed) + 1))
    assert assert_holds(store, dict(kept), removed) == dict(kept)
    store.gc()
    assert_holds(store, dict(kept), removed)


def kill_writers(place, rounds):
    """Runs a `Killer` in a process that is free to fork, and returns what it interrupted."""
    script = """
        import json, sys, store_support
        print(json.dumps(store_support.Killer(sys.argv[1], seed=0).run(int(sys.argv[2]))))
    """
    interrupted = json.loads(run_python(script, place, rounds))
    print("interrupted:", interrupted)
    return interrupted


class Killer:
    """Forks writers one after another, and kills each at a random moment of a put or a gc."""

    def __init__(self, place, seed):
        self.store, self.place = firkin.Store(place), place
        self.random = random.Random(seed)
        self.kept, self.removed = {}, set()
        self.lengths = collections.defaultdict(list)
        self.interrupted = collections.Counter()

    def run(self, rounds):
        """Returns how often each kind of call was cut short. Only puts and gcs count as rounds."""
        for number in itertools.count():
            puts, gcs = self.interrupted["put"], self.interrupted["gc"]
            if puts + gcs >= rounds and min(puts, gcs) >= rounds // 3:
                return dict(self.interrupted)
            self._kill_writer(number, "put" if puts <= gcs else "gc")
            # A put that was not acknowledged may have been whole, and then it must stay too.
            self.kept = assert_holds(firkin.Store(self.place), self.kept, self.removed)

    def _kill_writer(self, number, during):
        read_end, write_end = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.close(read_end)
                self._work(number, lambda line: os.write(write_end, f"{line}\n".encode()))
            finally:
                traceback.print_exc()
                os._exit(1)
        os.close(write_end)
        with open(read_end) as lines:
            try:
                spared = self.random.randrange(3) if during in self.lengths else 1
                calls = (call for call in map(self._hear, lines) if call == during)
                next(itertools.islice(calls, spared, None))
                time.sleep(self.random.uniform(0, statistics.median_low(self.lengths[during])))
            finally:
                os.kill(child, signal.SIGKILL)
                assert os.waitpid(child, 0)[1] == signal.SIGKILL
            self.interrupted[[during, *map(self._hear, lines)][-1]] += 1

    def _hear(self, line):
        word, *numbers = line.split()
        if word == "took":
            self.lengths[numbers[0]].append(float(numbers[1]))
        elif word == "stored":
            self.kept["run", int(numbers[0])] = int(numbers[1])
        elif word == "remove":
            del self.kept["run", int(numbers[0])]
        elif word == "removed":
            self.removed.add(("run", int(numbers[0])))
        return word

    def _work(self, number, say):
        def timed(call, *arguments):
            say(call)
            start = time.monotonic()
            result = getattr(self.store, call)(*arguments)
            say(f"took {call} {time.monotonic() - start}")
            return result

        for seed in itertools.count(1000 * number):
            say(f"stored {timed('put', 'run', run_of(seed), {'seed': seed})} {seed}")
            older = [each.version for each in self.store.list()][:-1]
            for version in self.random.sample(older, max(0, len(older) - 5)):
                say(f"remove {version}")
                self.store.remove("run", version)
                say(f"removed {version}")
            timed("gc")
