"""Run as a script: the kinds of code that people save. Each sample gives an object and a probe.

It stores each pair in the given folder, with what the probe says of the original.
code_samples_loader.py reads them in a process that has none of this.
"""

import abc
import asyncio
import collections
import concurrent.futures
import contextlib
import dataclasses
import datetime
import enum
import functools
import inspect
import logging
import math as m
import operator
import pathlib
import random
import re
import sys
import threading
import typing
import xml.dom.minidom
from dataclasses import InitVar, dataclass, field
from os import environ
from pathlib import Path
from random import shuffle, uniform
from typing import ClassVar, Generic, Literal, NamedTuple, Optional, Protocol, TypedDict, TypeVar

import firkin

SAMPLES = {}
SCALE = {"kg": 1.0}
COUNT = 0
MISSING = object()
UNRELATED = (n for n in range(3))
T = TypeVar("T", bound="Node")


def sample(build):
    SAMPLES[build.__name__] = build
    return build


@sample
def lambdas_that_share_a_line():
    twins = (lambda: 0, lambda: 0.0, lambda: False, lambda x=2: lambda y=3: x * y, lambda: -0.0)
    nested = lambda f=lambda: 7: [f() + (lambda: k)() for k in (1, 2)]  # noqa: E731
    in_text = eval("f'{1}'"), f"{(kept := (lambda x: x + 1))(1)}"
    objects = twins, nested, kept, in_text
    return objects, lambda o: ([o[0][i]() for i in (0, 1, 2, 4)], o[0][3]()(), o[1](), o[2](4))


@sample
def a_lambda_over_several_lines_with_wide_characters():
    pair = {"größe ✓": lambda x: (x,  # lambda: not this
                                  "é✓")}  # fmt: skip
    return pair, lambda o: o["größe ✓"](1)


@sample
def strings_keep_their_indentation():
    def banner():
        return """a
  b
            c"""

    return banner, lambda f: f()


def bump():
    global COUNT
    COUNT += 1
    return COUNT


def peek():
    return COUNT


@sample
def functions_share_their_globals():
    bump()
    return (bump, peek), lambda o: (o[0](), o[0](), o[1]())


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


@sample
def recursion():
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    return (is_even, factorial), lambda o: (o[0](10), o[0](7), o[1](5))


@sample
def closures_share_cells_and_may_have_empty_ones():
    total = 0

    def add(x):
        nonlocal total
        total += x

    def read():
        try:
            return total, never
        except NameError:
            return total

    if not total:
        add(2)
    else:
        never = 1
    return (add, read), lambda o: (o[0](3), o[1]())


@sample
def globals_that_only_inner_code_uses():
    SCALE["t"] = 1024.0

    def parse(text):
        class Reader:
            root = xml.dom.minidom.parseString(text).documentElement

        return [m.log2(SCALE[node.tagName]) for node in Reader.root.childNodes], eval("SCALE['t']")

    return parse, lambda f: (f("<r><t/></r>"), f.__qualname__, f.__module__)


@sample
def defaults_are_values_and_are_not_evaluated_again():
    def draw(x: int, /, seed=random.random(), *rest, seen=[], **more) -> Optional[list[int]]:  # noqa: B006, B008, UP045
        """Draws."""
        seen.append(x)
        return seed, seen

    draw(1)
    draw.calls = 1
    hints = lambda f: typing.get_type_hints(f)["return"] == Optional[list[int]]  # noqa: E731, UP045
    return draw, lambda f: (
        f(2),
        f.calls,
        f.__doc__,
        hints(f),
        list(inspect.signature(f).parameters),
    )


def logged(prefix):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args):
            return prefix, function(*args)

        return wrapper

    return decorate


@logged("outer")
@logged("inner")
def decorated(x):
    """Doubles."""
    return x * 2


@contextlib.contextmanager
def managed(log):
    log.append("in")
    yield 1
    log.append("out")


@functools.singledispatch
def show(x):
    return "other"


@show.register
def _(x: int):
    return "int"


@sample
def decorators():
    def probe(o):
        with o[1](log := []) as value:
            log.append(value)
        o[2].register(str, lambda x: "str")
        return o[0](2), o[0].__name__, o[0].__doc__, log, o[2](1), o[2](1.5), o[2]("")

    return (decorated, managed, show), probe


@sample
def generators_and_coroutines():
    async def fetch(x):
        await asyncio.sleep(0)
        return x

    def pooled(values):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            yield from pool.map(operator.neg, values)

    return (fetch, pooled), lambda o: (asyncio.run(o[0](3)), list(o[1]([1, 2])))


@functools.total_ordering
class Rich:
    """Has one of everything."""

    rate = 0.5
    words: ClassVar = ["a"]
    PATTERN = re.compile("a+", re.IGNORECASE)
    last = 1

    class Inner:
        def where(self):
            return type(self).__qualname__

    def __init__(self, size):
        self.__size, self.marker = size, MISSING

    def __eq__(self, other):
        return self.__size == other.__size

    def __lt__(self, other):
        return self.__size < other.__size

    def __private(self):
        return (lambda: self.__size)()

    @property
    def size(self):
        return self.__size

    @size.setter
    def size(self, value):
        self.__size = value + 1

    @functools.cached_property
    def cached(self):
        return [self.__size]

    @classmethod
    def make(cls, size):
        return cls(size)

    @staticmethod
    def helper(x):
        return x + Rich.rate

    @logged("method")
    def wrapped(self):
        return self.marker is MISSING

    def scaled(self, by):
        return self.__size * by

    doubled = functools.partialmethod(scaled, 2)

    @functools.singledispatchmethod
    def kind(self, x):
        return "other"

    @kind.register
    def _(self, x: int):
        return "int"

    def hidden(self):
        return self.__private


@sample
def every_kind_of_member():
    def probe(o):
        o.size = 4
        cls = type(o)
        names = [name for name in vars(cls) if not name.startswith("_")]
        members = o.size, o.cached, o.make(9) >= o, o.helper(1), o.wrapped(), o.doubled()
        others = o.kind(1), o.kind(""), cls.Inner().where(), cls.PATTERN.match("AA").group()
        return members, others, names, cls.__doc__, cls.__hash__

    return Rich(3), probe


@sample
def bound_static_and_class_methods():
    owner = Rich(3)
    loose = (lambda self: self.size).__get__(owner)
    methods = (
        owner.scaled,
        owner.hidden(),
        Rich.make,
        Rich.helper,
        Rich.scaled,
        owner.wrapped,
        loose,
    )

    def probe(o):
        same_owner = o[0].__self__ is o[1].__self__ is o[6].__self__
        return o[0](2), o[1](), o[2](5).size, o[3](1), o[4](o[2](2), 3), o[5](), o[6](), same_owner

    return methods, probe


class Registered(type):
    classes: ClassVar = {}

    def __new__(cls, name, bases, body, *, key):
        made = super().__new__(cls, name, bases, body)
        cls.classes[key] = made
        return made

    def __init__(cls, *args, key):
        super().__init__(*args)

    def __call__(cls):
        made = super().__call__()
        made.stamped = True
        return made


class First(metaclass=Registered, key="first"):
    pass


class Second(First, key="second"):
    pass


@sample
def a_metaclass_with_keywords():
    return Second(), lambda o: [(k, c.__name__, c().stamped) for k, c in type(o).classes.items()]


class Restored:
    """Its methods lead back to an instance, which needs the finished class and its helpers."""

    def __new__(cls, *_):
        made = super().__new__(cls)
        made.born = True
        return made

    def is_current(self):
        return self is CURRENT

    def __getstate__(self):
        return "packed"

    def __setstate__(self, state):
        self.state = unpack(state), Restored.__name__, NAMES[Restored]


def unpack(state):
    return Restored.__name__ + state


CURRENT = Restored()
CURRENT.state = ("Restoredpacked", "Restored", "r")
NAMES = {Restored: "r"}


@sample
def a_class_that_refers_to_its_own_instance():
    return CURRENT, lambda o: (o.born, o.state, o.is_current())


class Slotted:
    __slots__ = ("__b", "__weakref__", "a")

    def __init__(self):
        self.a, self.__b = 1, 2

    def total(self):
        return self.a + self.__b


class Tagged(dict):
    def __missing__(self, key):
        return key


class Cents(int):
    def __new__(cls, value):
        return super().__new__(cls, value)

    def __str__(self):
        return f"{int(self)}c"


@sample
def slots_and_builtin_bases():
    objects = Slotted(), Tagged(a=1), Cents(5)
    return objects, lambda o: (
        o[0].total(),
        hasattr(o[0], "__dict__"),
        o[1]["a"],
        o[1]["z"],
        str(o[2]),
    )


class Planet(enum.Enum):
    EARTH = (5.9, 6.3)
    TERRA = (5.9, 6.3)
    MARS = (0.6, 3.3)

    def __init__(self, mass, radius):
        self.mass = mass

    @classmethod
    def _missing_(cls, value):
        return cls.EARTH

    @property
    def next(self):
        return Planet.MARS


class Coded(bytes, enum.Enum):
    def __new__(cls, value, label):
        member = bytes.__new__(cls, [value])
        member._value_, member.label = value, label
        return member

    UP = (1, "up")


class Level(enum.IntEnum):
    LOW = enum.auto()
    HIGH = enum.auto()


class Word(str, enum.Enum):
    YES = "yes"
    __str__ = str.__str__


class Day(datetime.date, enum.Enum):
    START = (2020, 1, 2)


class Rights(enum.IntFlag):
    READ = 1
    WRITE = 2
    BOTH = 3


@sample
def enumerations():
    def probe(o):
        planet, coded, level, word, day, rights = o
        planets = [each.name for each in type(planet)], planet.next.mass, type(planet)("?").name
        flags = int(rights), rights is type(rights).BOTH, int(rights | 8), int(rights & 1)
        return (
            planets,
            bytes(coded),
            coded.value,
            coded.label,
            level + 1,
            str(word),
            day.year,
            flags,
        )

    return (Planet.TERRA, Coded.UP, Level.HIGH, Word.YES, Day.START, Rights(3)), probe


@dataclass(frozen=True)
class Base:
    level: Level = Level.LOW


@dataclass(frozen=True, order=True)
class Config(Base):
    known: "ClassVar[int]" = 3
    parent: Base = Base(Level.HIGH)
    mode: Literal[1, 2] = 1
    layers: list[int] | None = field(default_factory=lambda: [8], metadata={"unit": 2})
    seed: InitVar[int] = 0
    _: dataclasses.KW_ONLY
    tag: str = field(default="t", repr=False)

    def __post_init__(self, seed):
        object.__setattr__(self, "drawn", seed + 1)

    @classmethod
    def default(cls):
        return DEFAULT


DEFAULT = Config(seed=4)


@dataclass(slots=True)
class Counter:
    step: int = 1
    seen: int = field(default=0, init=False)

    def __repr__(self):
        return "my own"


@sample
def dataclass_options():
    def probe(o):
        config, counter, made = o
        cls = type(config)
        other = dataclasses.replace(config, mode=2, seed=1)
        fields = [(f.name, f.kw_only, dict(f.metadata)) for f in dataclasses.fields(config)]
        shown = repr(other.parent.level.name), other.drawn, config < other, cls.default().drawn
        with contextlib.suppress(dataclasses.FrozenInstanceError):
            config.mode = 5
        slots = repr(counter), type(counter)().seen, hasattr(counter, "__dict__"), counter.step
        return fields, shown, config.mode, cls.known, cls.__match_args__, slots, repr(made)

    made = dataclasses.make_dataclass("Made", [("x", int, 4)])
    return (Config(), Counter(2), made()), probe


class Point(NamedTuple):
    """A point."""

    x: int
    y: int = 2

    def total(self):
        return self.x + self.y


class Row(collections.namedtuple("Row", "a def", rename=True)):
    __slots__ = ()


class Options(TypedDict, total=False):
    depth: int


@typing.runtime_checkable
class Predicts(Protocol):
    def predict(self): ...


class Node(Generic[T], abc.ABC):
    parent: Optional["Node[T]"] = None

    @abc.abstractmethod
    def predict(self): ...


class Leaf(Node[T], Predicts):
    def predict(self):
        return 1


Node.register(Slotted)


@sample
def typing_constructs():
    def probe(o):
        point, row, options, protocol, leaf, slotted = o
        node = type(leaf).__bases__[0]
        tuples = (
            point.total(),
            repr(point._replace(x=5)),
            type(point)(1).y,
            point.__doc__,
            repr(row),
        )
        checks = isinstance(leaf, protocol), isinstance(1, protocol), isinstance(slotted, node)
        generic = type(leaf)[int]().predict(), inspect.isabstract(node)
        return tuples, options(depth=1), sorted(options.__optional_keys__), checks, generic

    return (Point(1), Row(1, 2), Options, Predicts, Leaf(), Slotted()), probe


@sample
def a_class_body_is_not_run_again():
    source = pathlib.Path(__file__)

    class Loaded:
        size = len(source.read_text(encoding="utf-8"))
        drawn = random.random()

    Loaded.patched = lambda self: self.size
    del Loaded.drawn
    return Loaded(), lambda o: (o.patched(), hasattr(o, "drawn"))


class Nothing:
    def __reduce__(self):
        return "NOTHING"


NOTHING = Nothing()


class Handle:
    def __init__(self, name):
        self.name, self.rows = name, (n for n in range(2))


firkin.register(Handle, save=lambda handle: handle.name, restore=lambda name: Handle(name))


@sample
def singletons_and_registered_classes():
    return (NOTHING, Handle("h"), m), lambda o: (o[0] is NOTHING, list(o[1].rows), o[2].floor(2.5))


@sample
def objects_of_a_library_stay_the_librarys():
    def draw():
        random.seed(1)
        shuffle(order := [1, 2, 3, 4])
        return order, uniform(0, 1), environ is sys.modules["os"].environ, Path("a/b").name

    return draw, lambda f: f()


class Counted:
    """A decorator that is a class, so the function's own name leads to an instance."""

    def __init__(self, function):
        functools.update_wrapper(self, function)
        self.calls = 0

    def __call__(self, n):
        self.calls += 1
        return self.__wrapped__(n)


@Counted
def countdown(n):
    return n and countdown(n - 1)


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@sample
def decorators_that_give_objects():
    countdown(2)
    return (countdown, fibonacci), lambda o: (o[0](3), o[0].calls, o[1](80), o[1].__name__)


class Positive:
    def __set_name__(self, owner, name):
        self.owner, self.name = owner, f"_{name}"

    def __get__(self, instance, owner=None):
        return self if instance is None else getattr(instance, self.name)

    def __set__(self, instance, value):
        setattr(instance, self.name, abs(value))


class Top:
    lock = threading.Lock()
    log = logging.getLogger("samples")
    rate = Positive()

    def names(self):
        with self.lock:
            return [self.log.name]


class Left(Top):
    def names(self):
        return ["left", *super(Left, self).names()]  # noqa: UP008


class Right(Top):
    def names(self):
        return ["right", *super().names()]


class Bottom(Left, Right):
    def __getattr__(self, name):
        return getattr(self.inner, name)

    def __setattr__(self, name, value):
        super().__setattr__(name, value)

    def __class_getitem__(cls, item):
        return item


@sample
def descriptors_diamonds_and_delegation():
    made = Bottom()
    made.inner, made.rate = "text", -2

    def probe(o):
        before, o.rate = o.rate, -3
        return before, o.rate, o.names(), o.upper(), type(o)[4], type(o).rate.owner.__name__

    return made, probe


class Operation(enum.Enum):
    DOUBLE = (lambda x: Operation.NEGATE.value[0](x) * -2,)
    NEGATE = (operator.neg,)


@dataclass(frozen=True)
class Key:
    name: str
    table: dict = field(default_factory=dict, compare=False, repr=False)


@sample
def definitions_on_cycles():
    key = Key("k")
    key.table[key] = Operation.DOUBLE
    colours = enum.Enum("Colours", "RED GREEN")
    return (key, colours.GREEN), lambda o: (o[0].table[o[0]].value[0](3), repr(o[1]))


def save(folder):
    for name, build in SAMPLES.items():
        obj, probe = build()
        firkin.dump((obj, probe), folder / f"{name}.firkin")
        (folder / f"{name}.expected").write_text(repr(probe(obj)), encoding="utf-8")


if __name__ == "__main__":
    save(pathlib.Path(sys.argv[1]))
