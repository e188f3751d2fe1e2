"""What cannot be saved is named with its path and a remedy, and can be left out."""

import functools
import pickle
import socket
import threading
import warnings
import weakref
from types import SimpleNamespace as Bag

import numpy as np
import pytest

import firkin
import user_classes as user
from support import load_trusted


def rows():
    return (row for row in range(3))


def without(model, exclude):
    with pytest.warns(firkin.DroppedWarning, match="lacks some of the original"):
        data = firkin.dumps(model, exclude=exclude)
    return load_trusted(data)


def paths(report, action):
    return sorted(each.path for each in report.findings if each.action == action)


@pytest.fixture
def trainer():
    stop, batches, shared = threading.Event(), rows(), rows()
    worker = threading.Thread(target=stop.wait)
    worker.start()
    namespace = {"FEED": rows()}
    exec("def pull():\n    return next(FEED)", namespace)

    class Callback:
        source = rows()

        def step(self):
            pass

    with socket.socket() as unconnected:
        yield Bag(
            callbacks=[Bag(), Bag(batches=rows(), kept=1)],
            by_name={"it's": worker, 3: unconnected},
            closure=lambda: next(batches),
            pull=namespace["pull"],
            hook=user.Plain(rows=rows()).describe,
            advance=rows().__next__,
            partial=functools.partial(next, rows()),
            callback=Callback(),
            first=shared,
            second=[shared],
            lock=threading.Lock(),
        )
    stop.set()
    worker.join()


def test_every_offender_is_found_in_one_pass(trainer):
    report = firkin.explain(trainer)
    assert not report.ok
    assert paths(report, "unsavable") == [
        "model.advance.__self__",
        "model.by_name['it\\'s']",
        "model.by_name[3]",
        "model.callback.__class__.source",
        "model.callbacks[1].batches",
        "model.closure.__closure__['batches']",
        "model.first",
        "model.hook.__self__.rows",
        "model.partial<state>[1][0]",
        "model.pull.__globals__['FEED']",
    ]
    assert paths(report, "recreated") == ["model.lock"]
    assert {each.type for each in report.findings if each.action == "unsavable"} == {
        "generator",
        "socket.socket",
        "threading.Thread",
    }


def test_the_error_has_the_same_text_and_nothing_is_written(trainer, tmp_path):
    with pytest.raises(firkin.UnsavableError) as failure:
        firkin.dump(trainer, tmp_path / "m")
    assert str(firkin.explain(trainer)) in str(failure.value)
    assert failure.value.findings == firkin.explain(trainer).findings
    assert list(tmp_path.iterdir()) == []


def test_the_remedies_work_when_they_are_pasted(trainer):
    remedies = [
        each.remedy for each in firkin.explain(trainer).findings if each.action == "unsavable"
    ]
    exclude = [pattern for remedy in remedies for pattern in eval(f"dict({remedy})")["exclude"]]
    loaded = without(trainer, exclude)
    assert (loaded.advance, loaded.first, loaded.second) == (None, None, [None])
    assert vars(loaded.callbacks[1]) == {"batches": None, "kept": 1}
    assert loaded.hook() == ["rows"]
    assert next(trainer.first) == 0


def test_the_remedy_for_a_deep_offender_works():
    model = Bag(rows=rows())
    for _ in range(100):
        model = Bag(next=model)
    (finding,) = firkin.explain(model).findings
    assert firkin.explain(model, **eval(f"dict({finding.remedy})")).ok


def test_the_model_itself_cannot_be_excluded():
    (finding,) = firkin.explain(rows()).findings
    assert (finding.path, finding.remedy.partition("(")[0]) == ("model", "firkin.register")
    assert not firkin.explain(Bag(), exclude=Bag).ok


@pytest.mark.parametrize(
    ("pattern", "dropped"),
    [
        ("steps[0].data", ["model.steps[0].data"]),
        (".steps[-1].data", ["model.steps[1].data"]),
        ("model.steps[*].data", ["model.steps[0].data", "model.steps[1].data"]),
        ('named["a b"]', ["model.named['a b']"]),
        ("named['a*']", ["model.named['a b']"]),
        ("data*", ["model.data", "model.data_size"]),
        ("*.inner.data", ["model.steps[1].inner.data"]),
        (
            "*.data",
            [
                "model.data",
                "model.steps[0].data",
                "model.steps[1].data",
                "model.steps[1].inner.data",
            ],
        ),
    ],
)
def test_a_pattern_drops_just_what_it_names(pattern, dropped):
    steps = [Bag(data=1), Bag(data=2, inner=Bag(data=[3]))]
    model = Bag(steps=steps, data="text", data_size=4, named={"a b": 5, "data": 6})
    steps[1].inner.owner = model
    assert paths(firkin.explain(model, exclude=pattern), "dropped") == dropped


def test_a_bare_name_is_also_a_key_of_the_root():
    assert without({"optimizer": rows(), "step": 1}, "optimizer") == {"optimizer": None, "step": 1}


def test_a_type_is_dropped_wherever_it_is_held():
    model = Bag(a=user.OldStyle(), b=[user.Plain(rows=rows()), {1}], c=2)
    assert vars(without(model, [user.Plain, set])) == {"a": None, "b": [None, None], "c": 2}
    with pytest.raises(TypeError, match="other than numbers and text"):
        firkin.dumps(model, exclude=[str])


def test_no_byte_of_what_is_excluded_is_written():
    secret = np.frombuffer(b"public.." + b"password" * 4, np.uint8).copy()
    model = Bag(head=secret[:8], whole=secret, token="hunter2", owner=user.Plain(), weak=None)
    model.weak = weakref.ref(model.owner)
    with pytest.warns(firkin.DroppedWarning):
        data = firkin.dumps(model, exclude=["whole", "token", "owner"], compress="none")
    assert (b"public.." in data, b"password" in data, b"hunter2" in data) == (True, False, False)
    assert firkin.loads(data).weak() is None


def test_a_pattern_that_matches_nothing_is_warned_of():
    with pytest.warns(firkin.DroppedWarning, match="'tokn' matches no part"):
        firkin.dumps(Bag(token="x"), exclude="tokn")


def test_dump_reports_and_is_silent_about_caches(tmp_path):
    model = Bag(cached=user.Cached(values=[1], lock=threading.Lock()), guard=threading.Lock())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        report = firkin.dump(model, tmp_path / "m")
    assert report.ok
    assert paths(report, "dropped") == ["model.cached.lock"]
    assert paths(report, "recreated") == ["model.guard"]
    assert paths(report, "code") == ["model.cached.__class__"]
    assert firkin.dump([1], tmp_path / "m").findings == ()


class Diverged(Exception):  # noqa: N818
    def __init__(self, step, *, loss):
        super().__init__(step)


def test_against_pickle_names_each_path_that_breaks_it():
    class Local:
        pass

    model = Bag(
        lock=threading.Lock(),
        steps=[np.zeros(2), lambda: 0, user.double],
        local=Local(),
        hook=user.Plain(rows=rows()).describe,
        error=Diverged(1, loss=2),
    )
    report = firkin.explain(model, against="pickle")
    assert paths(report, "unsavable") == [
        "model.error",
        "model.hook.__self__.rows",
        "model.local",
        "model.lock",
        "model.steps[1]",
    ]
    for part in vars(model).values():
        with pytest.raises((TypeError, AttributeError, pickle.PicklingError)):
            pickle.loads(pickle.dumps(part))
    assert firkin.explain([np.zeros(2), user.Plain(f=user.double)], against="pickle").ok


def test_against_pickle_also_finds_too_deep_a_chain():
    chain = []
    for _ in range(100_000):
        chain = [chain]
    assert "RecursionError" in str(firkin.explain(chain, against="pickle"))
    assert firkin.explain(chain).ok
