"""What pickle cannot carry reaches real workers and comes back."""

import functools
import inspect
import multiprocessing
import pickle
import textwrap
import threading
from multiprocessing.reduction import ForkingPickler
from types import SimpleNamespace

import cloudpickle
import dill
import joblib.pool
import numpy as np
import pytest
from joblib.externals.loky.backend import reduction as loky

import firkin
import firkin.parallel
from docs_support import example
from firkin.parallel import unwrap, wrap
from parallel_support import run_script
from support import Reduces, round_trip


def through_a_pipe(message):
    return pickle.loads(ForkingPickler.dumps(message))


def picklers():
    patched = ["dump" in vars(cls) for cls in (ForkingPickler, joblib.pool.CustomizablePickler)]
    return (*patched, loky.get_loky_pickler_name())


def test_enable_nests_and_leaves_everything_as_it_was():
    before = picklers()
    with firkin.parallel.enable():
        with pytest.raises(KeyError), firkin.parallel.enable():
            raise KeyError
        firkin.parallel.enable()
        firkin.parallel.disable()
        assert firkin.parallel.is_enabled()
        assert not through_a_pipe(threading.Lock()).locked()
    firkin.parallel.disable()
    assert (picklers(), firkin.parallel.is_enabled()) == (before, False)
    with pytest.raises(TypeError, match="cannot pickle"):
        through_a_pipe(threading.Lock())


def test_what_cannot_be_sent_is_explained():
    with firkin.parallel.enable(), pytest.raises(firkin.UnsavableError, match=r"\.batches"):
        through_a_pipe(SimpleNamespace(batches=(row for row in "ab")))


class TwoPartError(Exception):
    def __init__(self, what, where):
        super().__init__(f"{what} in {where}")


class Cached:
    __firkin_transient__ = ("cache",)

    def __init__(self):
        self.cache = [1]


class Tagged(np.ndarray):
    pass


def test_what_pickle_would_get_wrong_arrives_whole():
    array = np.arange(3).view(Tagged)
    array.unit = "m"
    with firkin.parallel.enable():
        assert str(through_a_pipe(TwoPartError("nan", "loss"))) == "nan in loss"
        assert through_a_pipe(Cached()).cache is None
        assert through_a_pipe(array).unit == "m"


def test_a_connection_that_travels_beside_a_lock_is_still_connected():
    near, far = multiprocessing.Pipe()
    with firkin.parallel.enable():
        arrived, _ = through_a_pipe((far, threading.Lock()))
    arrived.send("hello")
    assert near.recv() == "hello"


def test_a_lock_between_processes_warns_that_it_arrives_as_a_copy():
    lock = multiprocessing.get_context("fork").Lock()
    with firkin.parallel.enable(), lock, pytest.warns(UserWarning, match="separate copy"):
        assert through_a_pipe(lock).acquire(False)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_joblib_carries_objects_both_ways_and_still_maps_large_arrays(tmp_path, backend):
    body = """
        import sys, numpy as np
        from joblib import Parallel, delayed

        def look(array, view, guard):
            return type(array).__name__, getattr(array, "filename", None), view.base is not None

        trainer, large, small = make_trainer(), np.ones(10_000), np.arange(9)
        with Parallel(2, backend=sys.argv[1], max_nbytes="10K") as parallel:
            with firkin.parallel.enable():
                for amount, result in enumerate(
                    parallel(delayed(make_step(amount))(trainer) for amount in range(3))
                ):
                    check(result, trainer, [2 * amount])
                seen = parallel(delayed(look)(large, small[2:], trainer.lock) for _ in range(4))
                assert len(set(seen)) == 1 and seen[0][0] == "memmap", seen
                # Only the result needs firkin here.
                assert not parallel([delayed(threading.RLock)()])[0]._is_owned()
            assert parallel([delayed(abs)(-1)]) == [1]
        """
    assert run_script(tmp_path, body, backend).stderr == ""


@pytest.mark.parametrize(
    ("method", "from_file"), [("spawn", True), ("spawn", False), ("fork", True)], ids=str
)
def test_pools_and_processes_carry_objects_both_ways(tmp_path, method, from_file):
    body = """
        import multiprocessing, sys
        from concurrent.futures import ProcessPoolExecutor

        context, trainer = multiprocessing.get_context(sys.argv[1]), make_trainer()
        firkin.parallel.enable()
        with context.Pool(1) as pool:
            def later():
                return "defined after the workers started"

            check(pool.apply_async(make_step(1), (trainer,)).get(100), trainer, [2])
            assert pool.apply_async(later).get(100) == later()
        with ProcessPoolExecutor(1, context, initializer=lambda: None) as pool:
            check(pool.submit(make_step(2), trainer).result(100), trainer, [4])

        class Worker(context.Process):
            def run(self):
                self.results.put(make_step(3)(self.trainer))

        worker = Worker()
        worker.trainer, worker.results = firkin.clone(trainer), context.Queue()
        worker.start()
        check(worker.results.get(timeout=100), trainer, [6])
        worker.join()
        """
    run_script(tmp_path, body, method, from_file=from_file)


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_scripts_functions_still_see_what_an_initializer_set(tmp_path, method):
    top = """
        UNSAVABLE = (row for row in "ab")

        def start(shared):
            global COUNTER
            COUNTER = shared

        class Tally:
            def __init__(self):
                self.lock = threading.Lock()

            def add(self):
                with COUNTER.get_lock():
                    COUNTER.value += 1
                return self, next(UNSAVABLE)
        """
    body = """
        import multiprocessing, sys

        context = multiprocessing.get_context(sys.argv[1])
        counter = context.Value("i")
        with firkin.parallel.enable(), context.Pool(1, start, (counter,)) as pool:
            tally, row = pool.apply_async(Tally().add).get(100)
        assert (type(tally), row, counter.value) == (Tally, "a", 1)
        """
    run_script(tmp_path, body, method, top=top)


@pytest.mark.heavy
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_files_pools_and_databases_reach_workers_and_come_back(tmp_path, backend):
    body = """
        import functools, io, logging, multiprocessing, sqlite3, sys, types, joblib, tqdm

        db = sqlite3.connect(":memory:")
        db.execute("create table runs (n)")
        parts = types.SimpleNamespace(
            db=db,
            log=open("train.log", "a"),
            logger=logging.getLogger("train"),
            pool=multiprocessing.get_context("fork").Pool(1),
            bar=tqdm.tqdm(total=3, file=io.StringIO()),
            square=functools.lru_cache(lambda x: x * x),
        )

        def work(parts):
            parts.db.execute("insert into runs values (?)", (parts.square(3),))
            parts.db.commit()
            print("from a worker", file=parts.log)
            parts.bar.update()
            return parts

        with firkin.parallel.enable():
            (back,) = joblib.Parallel(2, backend=sys.argv[1])([joblib.delayed(work)(parts)])
        assert back.db.execute("select * from runs").fetchall() == [(9,)]
        assert (back.logger, back.bar.n, back.pool.map(abs, [-1])) == (parts.logger, 1, [1])
        assert open("train.log").read() == "from a worker\\n"
        """
    run_script(tmp_path, body, backend)


@pytest.mark.heavy
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_a_grid_search_runs_an_estimator_that_pickle_refuses(tmp_path, backend):
    body = """
        import sys, joblib, numpy as np, pandas as pd
        from sklearn.base import BaseEstimator, RegressorMixin
        from sklearn.model_selection import GridSearchCV, cross_validate

        class Shifted(RegressorMixin, BaseEstimator):
            def __init__(self, shift=0):
                self.shift, self.lock = shift, threading.Lock()

            def fit(self, X, y):
                with self.lock:
                    self.offset_, self.worker_ = (lambda: self.shift), os.getpid()
                return self

            def predict(self, X):
                return X["a"] + self.offset_()

        X = pd.DataFrame({"a": np.arange(200_000.0)})
        with firkin.parallel.enable(), joblib.parallel_config(sys.argv[1]):
            search = GridSearchCV(Shifted(), {"shift": [0, 3, 9]}, n_jobs=2, error_score="raise")
            assert search.fit(X, X["a"] + 3).best_params_ == {"shift": 3}
            runs = cross_validate(Shifted(1), X, X["a"], n_jobs=2, return_estimator=True)
            maps = joblib.Parallel(2)(
                joblib.delayed(lambda X, _: X._mgr.blocks[0].values.filename)(X, search)
                for _ in range(4)
            )
        assert len(set(maps)) == 1, maps
        for fitted in runs["estimator"]:
            assert type(fitted) is Shifted and fitted.offset_() == 1
            assert fitted.worker_ != os.getpid()
        """
    run_script(tmp_path, body, backend)


def test_a_wrapped_object_arrives_as_itself_as_it_is_when_it_is_sent():
    model = SimpleNamespace(lock=threading.Lock(), scale=lambda x: 2 * x, epochs=1)
    wrapped = wrap(model)
    model.epochs = 2
    assert (wrapped.scale(2), unwrap(wrapped), wrap(wrapped)) == (4, model, wrapped)
    for protocol in (2, pickle.HIGHEST_PROTOCOL):
        arrived = pickle.loads(pickle.dumps(wrapped, protocol))
        assert (type(arrived), arrived.epochs, arrived.scale(3)) == (SimpleNamespace, 2, 6)


@pytest.mark.parametrize("pickler", [pickle, cloudpickle, dill], ids=lambda it: it.__name__)
def test_any_pickler_carries_a_wrapped_function(pickler):
    lock = threading.Lock()

    def is_held(note: str = ""):
        return lock.locked()

    with lock:
        wrapped = wrap(is_held)
        assert (wrapped(), pickler.loads(pickler.dumps(wrapped))()) == (True, False)
    assert inspect.isfunction(wrapped)
    assert (wrapped.__name__, inspect.signature(wrapped)) == ("is_held", inspect.signature(is_held))


def test_a_wrapped_function_brings_its_result_back_through_plain_pickle(tmp_path):
    body = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from firkin.parallel import wrap

        trainer = make_trainer()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            check(pool.submit(wrap(make_step(1)), wrap(trainer)).result(100), trainer, [2])
            assert pool.submit(wrap(lambda: [trainer.scale(2)])).result(100) == [4]
        """
    run_script(tmp_path, body)


def test_a_model_that_holds_a_wrapped_function_is_saved_with_the_function():
    assert round_trip([wrap(abs), wrap(functools.partial(max, 0))])[0] is abs


def test_no_file_can_reach_the_transports_that_ask_for_no_trust():
    model = Reduces(*wrap([1]).__reduce__())
    with pytest.raises(firkin.Error):
        round_trip(model, trust=["firkin.parallel._wrapping._open"])


def test_the_manuals_example(tmp_path):
    body = """
        from sklearn.datasets import load_iris
        from sklearn.model_selection import GridSearchCV
        from sklearn.tree import DecisionTreeClassifier

        (X, y), model, grid = load_iris(return_X_y=True), DecisionTreeClassifier(), {}
        """
    assert run_script(tmp_path, textwrap.dedent(body) + example("parallel", 0)).stderr == ""
