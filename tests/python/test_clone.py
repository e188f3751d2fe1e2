"""A clone shares nothing that can change with its original, and asks for no trust."""

import queue
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import firkin
import user_classes as user
from sklearn_samples import fitted
from support import assert_same

RATE = 1


def test_a_fitted_model_is_copied_exactly():
    model = fitted("Pipeline")[0]
    copy = firkin.clone(model)
    assert copy is not model
    assert_same(copy, model)


def test_arrays_are_copied_and_views_stay_views():
    whole = np.arange(6.0)
    copy, view = firkin.clone([whole, whole[2:]])
    copy[2] = -1
    assert (view[0], whole[2]) == (-1, 2)


def test_runtime_objects_are_made_anew():
    model = SimpleNamespace(lock=threading.Lock(), pending=queue.Queue(2))
    model.pending.put([1])
    with model.lock:
        copy = firkin.clone(model)
    assert not copy.lock.locked()
    assert copy.pending.get_nowait() == [1]
    assert model.pending.qsize() == 1


def test_classes_and_globals_are_shared_and_closures_follow_the_copy(monkeypatch):
    class Model:
        def __init__(self):
            self.weight = 2
            self.scaled = lambda x: x * self.weight * RATE
            self.by_default = lambda owner=self: owner.weight
            self.method, self.plain, self.library = self.get, user.double, np

        def get(self):
            return self.weight

    model = Model()
    copy = firkin.clone(model)
    copy.weight = 5
    monkeypatch.setitem(globals(), "RATE", 10)
    assert (type(copy), copy.plain, copy.library) == (Model, user.double, np)
    assert (copy.scaled(1), copy.by_default(), copy.method()) == (50, 5, 5)
    assert (model.scaled(1), model.by_default(), model.method()) == (20, 2, 2)


def test_singletons_stay_themselves():
    assert firkin.clone([user.SINGLETON, user.Colour(1), ...]) == [
        user.SINGLETON,
        user.Colour(1),
        ...,
    ]


def test_what_cannot_be_saved_is_explained_and_can_be_excluded():
    model = SimpleNamespace(rows=(row for row in ()), kept=1)
    with pytest.raises(firkin.UnsavableError, match=r"model\.rows \(generator\)"):
        firkin.clone(model)
    with pytest.warns(firkin.DroppedWarning):
        assert vars(firkin.clone(model, exclude="rows")) == {"rows": None, "kept": 1}
