"""Nothing runs that the caller did not trust."""

import collections
import copyreg
import functools
import io
import operator
import os
import re
import sys
import threading
import types
import zoneinfo
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import firkin
import user_classes as user
from firkin._names import Name
from firkin._saving import How, Recipe
from support import Reduces, adapted, names_in, needs_of, quiet, round_trip


def named(module, qualname):
    forged = Reduces()
    forged.reduced = Name(module, qualname)
    return forged


def test_one_error_lists_every_need_with_its_path(tmp_path):
    model = {"steps": [user.Plain(), user.Plain(inner=user.Slotted())], "f": user.double}
    firkin.dump(model, tmp_path / "m")
    with pytest.raises(firkin.UntrustedError) as refusal:
        firkin.load(tmp_path / "m", trust=["user_classes.double"])
    assert names_in(refusal.value.needs) == ("user_classes.Plain", "user_classes.Slotted")
    for part in (
        f"{tmp_path}/m: ",
        "user_classes.Plain at model['steps'][0] and 1 more",
        "user_classes.Slotted at model['steps'][1].inner",
        'trust=["user_classes.Plain", "user_classes.Slotted", "sha256:',
    ):
        assert part in str(refusal.value)


def test_audit_gives_exactly_what_load_lacks():
    data = firkin.dumps([user.Plain(f=user.double), collections.deque()])
    report = firkin.audit(io.BytesIO(data))
    assert (report.safe, bool(report)) == (False, False)
    assert names_in(report.needs) == ("user_classes.Plain", "user_classes.double")
    assert report.findings[1].path == "model[0].f"
    assert firkin.audit(io.BytesIO(data), trust=report.needs).safe
    assert firkin.loads(data, trust=report.needs)[0].f(2) == 4
    for name in report.needs:
        with pytest.raises(firkin.UntrustedError):
            firkin.loads(data, trust=name)


def test_nothing_is_imported_until_the_whole_file_has_passed(tmp_path, monkeypatch):
    (tmp_path / "noisy.py").write_text("open(__file__ + '.ran', 'w').close()\nvalue = 1")
    monkeypatch.syspath_prepend(tmp_path)
    data = firkin.dumps([named("noisy", "value"), user.Plain()])
    firkin.inspect(io.BytesIO(data))
    firkin.audit(io.BytesIO(data))
    with pytest.raises(firkin.UntrustedError):
        firkin.loads(data, trust=["noisy.value"])
    assert not (tmp_path / "noisy.py.ran").exists()
    assert firkin.loads(data, trust=["noisy.value", user.Plain])[0] == 1
    assert (tmp_path / "noisy.py.ran").exists()
    del sys.modules["noisy"]


@pytest.mark.parametrize(
    "pair",
    [
        ("collections", "namedtuple"),
        ("collections.abc", "OrderedDict"),
        ("collections", "OrderedDict.fromkeys"),
        ("collections.OrderedDict", "__init__"),
        ("builtins.str", "lower"),
        ("numpy", "load"),
        ("builtins", "eval"),
    ],
)
def test_a_neighbour_of_a_listed_name_is_not_listed(pair):
    assert needs_of(named(*pair)) == (".".join(pair),)


def test_a_trusted_name_does_not_reach_through_a_module_or_an_instance():
    with pytest.raises(firkin.IncompatibleError, match="not inside a class"):
        round_trip(named("user_classes", "np.load"), trust=["user_classes.np.load"])


def test_trusting_a_class_does_not_trust_its_contents():
    with pytest.raises(firkin.UntrustedError) as refusal:
        round_trip(user.Plain(f=os.getcwd), trust=[user.Plain])
    assert refusal.value.needs == ("posix.getcwd",)


def method(module, name, owner):
    forged = Reduces()
    forged.reduced = Recipe(How.METHOD, Name(module, name), args=(owner,))
    return forged


@pytest.mark.parametrize(
    ("forged", "need"),
    [
        (Reduces(print, ("ran",)), "builtins.print"),
        (Reduces(np.log1p, (1,)), "numpy.log1p"),
        (Reduces(bytes, (10**12,)), "builtins.bytes"),
        (Reduces(functools.partial(max, 1), (2,)), "functools.partial"),
        (Reduces(getattr, (int, "from_bytes")), "builtins.getattr"),
        (Reduces(copyreg.__newobj__, (io.FileIO,)), "_io.FileIO"),
        (Reduces(copyreg.__newobj__, (collections.deque,)), "collections.deque"),
        (Reduces(types.SimpleNamespace, (), {"a": 1}, None, None, max), "builtins.max"),
        (Reduces(types.SimpleNamespace, (), None, [1]), "types.SimpleNamespace"),
        (Reduces(range, (0, 1, 1), {"a": 1}), "builtins.range"),
        (Reduces(np.ndarray, ((1,), "O", b"12345678")), "numpy.ndarray"),
        (method("re", "Pattern.sub", re.compile("a")), "re.Pattern.sub"),
        (method("re", "Pattern.findall", "text"), "re.Pattern.findall"),
        (types.SimpleNamespace(__array_interface__={}), "types.SimpleNamespace"),
        (collections.defaultdict(np.random.RandomState), "collections.defaultdict"),
        (functools.partial(collections.deque), "functools.partial"),
        (operator.methodcaller("close"), "operator.methodcaller"),
        (adapted(re.Pattern, "stdlib.pattern", pattern="a", flags=128), "re.Pattern"),
        (adapted(re.Pattern, "stdlib.path", text="a"), "re.Pattern"),
        (adapted(zoneinfo.ZoneInfo, "stdlib.zone", key="../x", cached=True), "zoneinfo.ZoneInfo"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_being_listed_permits_only_what_the_entry_says(forged, need):
    data = firkin.dumps(forged)
    with quiet(), pytest.raises(firkin.UntrustedError) as refusal:
        firkin.loads(data)
    assert need in refusal.value.needs


def test_a_live_class_stands_in_for_the_import():
    class Local:
        pass

    Local.__module__, Local.__qualname__ = "gone", "Model"
    assert firkin.loads(firkin.dumps(named("gone", "Model")), trust=[Local]) is Local


def test_a_missing_module_says_what_to_install():
    with pytest.raises(
        firkin.IncompatibleError, match=r"model\[0\].*No module named 'gone'.*Install"
    ):
        round_trip([named("gone", "Model")], trust="gone.Model")


def test_a_class_from_another_script_says_to_define_it():
    with pytest.raises(firkin.IncompatibleError, match="Define it here too"):
        round_trip(named("__main__", "Model"), trust="__main__.Model")


def test_the_file_cannot_grant_trust():
    data = firkin.dumps(user.Plain(), metadata={"trust": ["user_classes.Plain"], "safe": True})
    assert not firkin.audit(io.BytesIO(data)).safe


def test_concurrent_loads_keep_their_own_trust():
    data, start = firkin.dumps(user.Plain()), threading.Barrier(4)

    def loads(trust):
        start.wait()
        refused = 0
        for _ in range(200):
            try:
                firkin.loads(data, trust=trust)
            except firkin.UntrustedError:
                refused += 1
        return refused

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(loads, [(), [user.Plain]] * 2)) == [200, 0, 200, 0]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_trust_file_as_any_editor_saves_it(tmp_path, newline, encoding):
    text = "# reviewed\n\n  user_classes.Plain  # ours\n# posix.system"
    (tmp_path / "trust").write_text(text, encoding, newline=newline)
    data = firkin.dumps([user.Plain(), os.system])
    assert firkin.audit(io.BytesIO(data), trust=tmp_path / "trust").needs == ("posix.system",)


def test_a_mistake_in_a_trust_file_is_named_with_its_line(tmp_path):
    (tmp_path / "trust").write_text("a.B\nuser_classes.*\n")
    with pytest.raises(firkin.Error, match=r"trust: line 2 .*'user_classes\.\*'"):
        round_trip(1, trust=tmp_path / "trust")


def test_text_from_the_file_cannot_steer_a_terminal():
    data = firkin.dumps({"\x1b[2J\u202e": user.Plain()}, metadata={"\x1b": "\x07\n"})
    for report in (firkin.audit(io.BytesIO(data)), firkin.inspect(io.BytesIO(data))):
        assert r"['\x1b[2J\u202e']" in str(report)
        assert not {"\x1b", "\x07", "\u202e"} & set(str(report))
