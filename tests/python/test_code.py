"""The user's own functions and classes come back in a process that does not have them."""

import inspect
import json
import sys
import traceback
import warnings

import pytest

import firkin
from code_support import HERE, carry_samples, run_file, run_script, sample_names, write
from support import command, load_trusted, run_python


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return folder, carry_samples(folder)


@pytest.mark.parametrize("name", sample_names())
def test_it_behaves_as_it_did_and_saves_again_with_the_same_digests(samples, name):
    result = samples[1][name]
    assert result["actual"] == result["expected"]
    assert "bytecode" not in result["report"]
    assert [need for need in result["needs"] if not need.startswith("sha256:")] in ([], ["math"])
    assert result["needs_again"] == result["needs"]


def test_the_same_code_gives_the_same_bytes(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    run_file(HERE / "code_samples.py", tmp_path)
    drawn = {"defaults_are_values_and_are_not_evaluated_again.firkin"}
    files = {path.name: path.read_bytes() for path in tmp_path.glob("*.firkin")}
    assert {
        name for name, data in files.items() if data != (samples[0] / name).read_bytes()
    } == drawn
    assert not any(str(HERE) in firkin.audit(data).code for data in files.values())


def test_a_scikit_learn_subclass_is_finished_by_the_installed_library(tmp_path):
    run_script(
        tmp_path / "train.py",
        """
        import numpy as np
        from sklearn.base import BaseEstimator, TransformerMixin

        class Shift(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None, sample_weight=None):
                self.mean_ = np.average(X, axis=0, weights=sample_weight)
                return self

            def transform(self, X):
                return np.asarray(X) - self.mean_

            def get_feature_names_out(self, input_features=None):
                return np.array(["shifted"])

        class Plain(Shift, auto_wrap_output_keys=None):
            def transform(self, X):
                return "as it is"

        firkin.dump([Shift().fit([[1.0], [3.0]]), Plain()], "m")
        """,
    )
    assert "_set_output" not in firkin.audit(tmp_path / "m").code
    shift, plain = load_trusted(tmp_path / "m")
    assert shift.set_output(transform="pandas").transform([[5.0]])["shifted"].tolist() == [3.0]
    assert "sample_weight" in inspect.signature(shift.set_fit_request).parameters
    assert not hasattr(type(plain).transform, "__wrapped__")


def test_classes_of_attrs_and_pydantic(tmp_path):
    run_script(
        tmp_path / "train.py",
        """
        import attrs, pydantic

        @attrs.define(order=True)
        class Limits:
            low: int = attrs.field(default=1, converter=int, validator=attrs.validators.ge(0))

        class Inner(pydantic.BaseModel):
            name: str = "a"

        class Settings(pydantic.BaseModel):
            depth: int = pydantic.Field(3, gt=0)
            inner: Inner = Inner()

            @pydantic.field_validator("depth")
            @classmethod
            def doubled(cls, value):
                return value * 2

        firkin.dump([Limits("4"), Settings(depth=2)], "m")
        """,
    )
    limits, settings = load_trusted(tmp_path / "m")
    assert (repr(limits), type(limits)("2") < limits) == ("Limits(low=4)", True)
    assert settings.model_dump() == {"depth": 4, "inner": {"name": "a"}}
    assert type(settings)(depth="5", inner={"name": "b"}).depth == 10
    for make in (lambda: type(limits)(-1), lambda: type(settings)(depth=0)):
        with pytest.raises(ValueError, match=r"low|greater"):
            make()


def test_tracebacks_and_inspect_show_the_stored_source(tmp_path):
    run_script(tmp_path / "s.py", "def invert(x):\n    return 1 / x\nfirkin.dump(invert, 'm')")
    invert = load_trusted(tmp_path / "m")
    assert inspect.getsource(invert) == "def invert(x):\n    return 1 / x\n"
    with pytest.raises(ZeroDivisionError) as failure:
        invert(0)
    assert "return 1 / x" in "".join(traceback.format_tb(failure.tb))


def test_code_given_to_python_on_the_command_line_has_source(tmp_path):
    run_python("import sys, firkin; firkin.dump(lambda x: x + 1, sys.argv[1])", tmp_path / "m")
    assert "lambda x: x + 1" in firkin.audit(tmp_path / "m").code


@pytest.mark.parametrize(
    ("edit", "has_source"), [("text.replace('* 2', '* 3')", False), ("'\\n\\n' + text", True)]
)
def test_an_edited_file_is_never_taken_for_the_running_code(tmp_path, edit, has_source):
    script = f"""
        import pathlib
        def scale(x):
            return x * 2
        text = pathlib.Path(__file__).read_text()
        pathlib.Path(__file__).write_text({edit})
        print(firkin.dump(scale, "m"))
    """
    printed = run_script(tmp_path / "train.py", script)
    report = firkin.audit(tmp_path / "m")
    assert ("bytecode" not in printed) is ("bytecode" not in str(report)) is has_source
    assert ("return x * 2" in report.code) is has_source
    assert load_trusted(tmp_path / "m")(5) == 10


def test_bytecode_is_not_read_before_it_is_trusted_nor_by_another_python(monkeypatch):
    namespace = {}
    exec("def formula(x):\n    return x + 1", namespace)
    data = firkin.dumps(namespace["formula"])
    monkeypatch.setattr("marshal.loads", lambda data: pytest.fail("it was unmarshalled"))
    with pytest.raises(firkin.UntrustedError, match="bytecode"):
        firkin.loads(data)
    monkeypatch.setattr("firkin._code.functions._PYTHON", "cpython 3.99")
    with pytest.raises(firkin.IncompatibleError, match=r"bytecode of 'cpython 3\.\d+'"):
        load_trusted(data)


def make_model(offset):
    marker = object()

    class Base:
        registry = []  # noqa: RUF012

        def __init_subclass__(cls):
            Base.registry.append(cls)

    class Model(Base):
        scale = 2

        def __init__(self):
            self.marker, self.base = marker, Base

        def predict(self, x):
            return x * self.scale + offset, self.marker is marker, isinstance(self, self.base)

    return Model


def test_a_class_that_exists_is_reused_with_its_bases_and_sentinels():
    classes = make_model(1), make_model(5)
    loaded = load_trusted(firkin.dumps([cls() for cls in reversed(classes)]))
    assert [type(each) for each in loaded] == list(reversed(classes))
    assert [each.predict(1) for each in loaded] == [(7, True, True), (3, True, True)]


def test_a_class_that_changed_is_neither_used_nor_altered():
    cls = make_model(11)
    data = firkin.dumps(cls())
    cls.scale = 100
    before = dict(vars(cls)), list(cls.registry)
    loaded = load_trusted(data)
    assert loaded.predict(1) == (13, True, True)
    assert (dict(vars(cls)), cls.registry) == before
    assert type(load_trusted(data)) is type(loaded) is not cls


MODULE = """
    from . import tables

    class Cleaner:
        def clean(self, text):
            from .casing import lower

            return lower(text).strip(tables.EDGES)
"""


@pytest.fixture
def project(tmp_path):
    """A model that was saved beside its package, and a script that loads it."""
    package = tmp_path / "project" / "acme"
    write(package / "__init__.py", "")
    write(package / "text.py", MODULE)
    write(package / "tables.py", "EDGES = '#'\nUNUSED = (n for n in ())")
    write(package / "casing.py", "def lower(text):\n    return text.lower()")
    run_script(
        package.parent / "train.py",
        """
        from acme.text import Cleaner
        Cleaner().clean("")
        firkin.dump(Cleaner(), sys.argv[1])
        """,
        tmp_path / "m",
    )

    def serve(folder, trust="firkin.audit(path).needs"):
        script = f"""
            import json, warnings
            path = sys.argv[1]
            with warnings.catch_warnings(record=True) as warned:
                try:
                    model = firkin.load(path, trust={trust})
                    result = model.clean("#A!"), "acme.text" in sys.modules
                except firkin.UntrustedError as error:
                    result = error.needs
            print(json.dumps([*result, *(each.category.__name__ for each in warned)]))
        """
        return json.loads(run_script(tmp_path / folder / "serve.py", script, tmp_path / "m"))

    return package, serve


def test_a_module_is_imported_if_it_can_be_and_else_its_source_serves(project, tmp_path):
    _, serve = project
    name, digest = firkin.audit(tmp_path / "m").needs
    assert name == "acme.text.Cleaner"
    assert serve("project") == ["a!", True]
    assert serve("elsewhere") == ["a!", False]
    assert serve("project", [name]) == ["a!", True]
    assert serve("project", [digest]) == ["a!", False]
    assert serve("elsewhere", [name]) == [digest]


def test_a_warning_says_when_the_module_differs(project):
    package, serve = project
    write(package / "tables.py", "EDGES = '!'")
    assert serve("project") == ["#a", True, "CodeChangedWarning"]
    live = "__import__('acme.text').text.Cleaner"
    assert serve("project", live) == ["#a", True, "CodeChangedWarning"]


def test_a_module_whose_source_cannot_be_stored_is_saved_by_name(tmp_path, monkeypatch):
    write(tmp_path / "feed.py", "ROWS = (n for n in range(9))\ndef pull():\n    return next(ROWS)")
    monkeypatch.syspath_prepend(tmp_path)
    import feed

    monkeypatch.setitem(sys.modules, "feed", feed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        (finding,) = firkin.dump({"f": feed.pull}, tmp_path / "m").findings
    assert "by name alone" in finding.reason
    assert "model['f'].__globals__['ROWS']" in finding.reason
    assert firkin.audit(tmp_path / "m").needs == ("feed.pull",)
    assert load_trusted(tmp_path / "m")["f"] is feed.pull


SCRIPT = '''
    import math as m
    from collections import OrderedDict

    UNITS = {"kg": 1.5, "note": "\\x1b[2J"}
    CACHE = OrderedDict()

    def squash(x):
        return m.log2(x)  # \x1b[2J

    class Model:
        rate = 2

        @property
        def unit(self):
            return UNITS["kg"], CACHE

        def predict(self, x):
            """Twice the logarithm."""
            return self.rate * squash(x)

    firkin.dump({"model": Model()}, "m")
'''


def test_the_code_command_prints_all_that_a_digest_covers(tmp_path):
    run_script(tmp_path / "train.py", SCRIPT)
    report = firkin.audit(tmp_path / "m")
    assert command("code", tmp_path / "m") == (0, report.code, "")
    assert "\x1b" not in report.code
    for part in (
        f"# model['model'].__class__\n# {report.needs[0]}\nclass Model:\n    rate = 2\n",
        "    @property\n    def unit(self):\n",
        "import math as m\n",
        "UNITS = {'kg': 1.5, 'note': '\\x1b[2J'}\n",
        "a load calls:\n#   builtins.property\n#   collections.OrderedDict\n",
    ):
        assert part in report.code


def test_the_code_command_extracts_into_a_new_folder_only(tmp_path):
    run_script(tmp_path / "train.py", SCRIPT.replace(", CACHE", ""))
    assert command("code", tmp_path / "m", "--extract", tmp_path / "out")[0] == 0
    namespace = {}
    exec((tmp_path / "out" / "__main__.py").read_text(), namespace)
    assert namespace["Model"]().predict(8) == 6
    status, _, error = command("code", tmp_path / "m", "--extract", tmp_path / "out")
    assert (status, "not an empty folder" in error) == (2, True)


def test_generated_classes_are_shown_as_one_would_write_them(samples):
    code = firkin.audit(samples[0] / "dataclass_options.firkin").code
    for part in (
        "class Level(enum.IntEnum):\n    LOW = 1\n    HIGH = 2\n",
        "@dataclasses.dataclass(frozen=True)\nclass Base:\n    level: Level = Level(1)\n",
        "    tag: str = dataclasses.field(default='t', repr=False, kw_only=True)\n",
    ):
        assert part in code


def test_a_module_name_cannot_lead_out_of_the_folder(tmp_path):
    def escape():
        pass

    escape.__module__ = "../../up"
    firkin.dump(escape, tmp_path / "m")
    assert command("code", tmp_path / "m", "-o", tmp_path / "a" / "b")[0] == 0
    assert [path.parent for path in tmp_path.rglob("*.py")] == [tmp_path / "a" / "b"]
