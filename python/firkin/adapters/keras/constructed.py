"""Saves an object as what Keras promises to keep: the arguments of its constructor, and its parts.

To save, a twin is constructed and built, with variables that have no memory. The object's own
variables and inner layers take the place of the twin's, and the attributes in which the two then
differ are saved too: those of the user, and the few that Keras's config leaves out. A load takes
the same steps with the installed release, whose private attributes are thus its own. The user's
`__init__` and `build` are never called, just as in pickle.
"""

import contextlib
import copy
import random
from collections.abc import Iterator
from typing import Any

import keras
from keras.src.backend.common import global_state
from keras.src.saving import keras_saveable

from firkin._errors import Error, IncompatibleError, UnsavableError
from firkin._proof.calling import describe, silent
from firkin.adapters import Adapter
from firkin.adapters.keras import backends, classes, configs, graphs, parts
from firkin.adapters.keras.comparing import is_same

Fields = dict[str, Any]


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Keras's scopes do not reach in, and no seeds or names that are drawn here are used up."""
    shared = vars(global_state.GLOBAL_STATE_TRACKER)
    before = dict(shared)
    with silent():
        seeds = random.getstate()
        shared.clear()
        try:
            yield
        finally:
            shared.clear()
            shared.update(before)
            random.setstate(seeds)


def without_memory() -> Any:
    return keras.StatelessScope(initialize_variables=False)


class Constructed(Adapter[Any]):
    roots: tuple[Any, ...]
    bookkeeping = frozenset(["_tracker", "_lock"])
    """Attributes that are not compared or saved as they are."""
    _described: tuple[Fields, object]

    def accepts(self, cls: type) -> bool:
        """A subclass that has its own way to be pickled is left to that."""
        hooks = (cls.__reduce__, cls.__reduce_ex__)
        usual = (object.__reduce__, object.__reduce_ex__, keras_saveable.KerasSaveable.__reduce__)
        return issubclass(cls, self.roots) and all(hook in usual for hook in hooks)

    def config(self, value: Any, base: Any) -> dict[str, Any]:
        return configs.config_of(value, base)

    def ways(self, value: Any, base: Any) -> Iterator[Fields]:
        """The further keywords of `construct`, for each way that is worth a try."""
        yield {}

    def construct(
        self, made: Any, base: Any, config: Fields, swaps: parts.Swaps, **way: Any
    ) -> None:
        with without_memory():
            base.__init__(made, **config)

    def build(self, made: Any, base: Any, **way: Any) -> None:
        """Makes the parts that wait for their shapes."""

    def extras(self, value: Any) -> Fields:
        """What `finish` needs. Unlike the fields, it may refer back to the object."""
        return {}

    def set_aside(self, value: Any, attributes: Fields) -> Fields:
        """Takes out the attributes that cannot be saved as they are, and gives more extras."""
        return {}

    def finish(self, value: Any, extras: Fields) -> None:
        """Is called once it has its attributes."""

    def bases(self, cls: type) -> list[Any]:
        """Whose constructors to try. The further the base, the more is saved as attributes."""
        return [base for base in classes.stock_bases(cls) if issubclass(base, self.roots)]

    def for_value(self, value: Any) -> "Constructed":
        cls, failure = type(value), None
        bases = self.bases(cls)
        for base in bases:
            for way in self.ways(value, base):
                try:
                    with undisturbed():
                        fields, state = self._describe(value, base, way)
                except Error:
                    raise
                except Exception as error:
                    failure = failure or error
                    continue
                is_further = base.__init__ is not bases[0].__init__ and base is not object
                if is_further or (failure and classes.is_stock(cls)):
                    fields["release"] = keras.__version__
                chosen = copy.copy(self)
                chosen._described = fields, state
                chosen.saved_name = classes.public_name(cls) if classes.is_stock(cls) else None
                return chosen
        raise UnsavableError(
            f"Keras could not construct it again ({describe(failure or TypeError())}). Check that "
            "its __init__ calls that of its base class, or save firkin.values(model)"
        ) from failure

    def fields(self, value: Any) -> Fields:
        return self._described[0]

    def state(self, value: Any) -> object:
        return self._described[1]

    def _describe(self, value: Any, base: Any, way: Fields) -> tuple[Fields, object]:
        cls = type(value)
        config = {} if base is object else self.config(value, base)
        held = dict(parts.labelled(value))
        twin, used, swaps = self.twin(cls, base, config, way, held)
        for label, part in swaps.unmatched(twin).items():
            if not parts.fits(part, held.get(label)):
                raise LookupError(f"it lacks the {label} that {base.__name__} makes")
            swaps.add(part, used.setdefault(label, held[label]))
        swaps.apply(twin)
        swaps.add(twin, value)

        made, real = backends.read_attributes(twin), backends.read_attributes(value)
        absent = [
            it for it in made.keys() - real.keys() if not self.is_bookkeeping(twin, it, made[it])
        ]
        if absent:
            raise LookupError(f"it lacks the {min(absent)} that {base.__name__} sets")
        attributes, changed = {}, []
        for name, item in real.items():
            if self.is_bookkeeping(value, name, item) or (
                name in made and is_same(made[name], item, swaps)
            ):
                continue
            is_ours = name in made or classes.is_of_keras(cls, name)
            is_ours = is_ours and not backends.is_torchs(name)
            attributes[name] = backends.neutral(item, mutable=not is_ours)
            if is_ours and (name.startswith("_") or not classes.is_of_the_user(cls, name)):
                changed.append(name)
        extras = self.extras(value) | self.set_aside(value, attributes)
        if stores := _stores_that_differ(twin, value):
            extras["tracked"] = stores
        if changed:
            extras["changed"] = tuple(changed)
        fields = configs.split(backends.neutral(config), base) | {"parts": used}
        fields = {name: item for name, item in fields.items() if item} | way
        if not classes.is_stock(cls) or base.__name__ != classes.public_name(cls).qualname:
            fields["base"] = base.__name__
        return fields, (attributes, extras)

    def is_bookkeeping(self, value: Any, name: str, item: object) -> bool:
        if isinstance(item, list) and parts.stores_of(value).get(name[1:]) is item:
            return True
        return name in self.bookkeeping or (
            name in graphs.GRAPH and isinstance(value, keras.Function)
        )

    def twin(
        self, cls: Any, base: Any, config: Fields, way: Fields, held: Fields
    ) -> tuple[Any, Fields, parts.Swaps]:
        """A new object, and those of the `held` layers that it already has stand-ins for."""
        swaps = parts.Swaps()
        given = swaps.shielded(config)
        made = self.new(cls, base, given)
        self.construct(made, base, given, swaps, **way)
        # Inner layers that exist already need not be built again.
        used: Fields = {}
        early = parts.Swaps()
        for label, part in swaps.unmatched(made).items():
            if isinstance(part, keras.Layer) and parts.fits(part, held.get(label)):
                early.add(part, swaps.shielded(used.setdefault(label, held[label])))
        if used:
            early.apply(made)
        self.build(made, base, **way)
        return made, used, swaps

    def new(self, cls: Any, base: Any, config: Fields) -> Any:
        return object.__new__(cls)

    def make(
        self,
        cls: Any,
        /,
        config: Fields | None = None,
        defaults: Fields | None = None,
        base: str | None = None,
        release: str = keras.__version__,
        **way: Any,
    ) -> Any:
        if release != keras.__version__:
            raise IncompatibleError(
                f"no config describes it, so it holds the private attributes of Keras {release!a}. "
                "Install that release, and carry its values over with firkin.values."
            )
        cls = self.prepared(cls, base)
        found = [each for each in self.bases(cls) if base in (None, each.__name__)]
        if not found:
            raise IncompatibleError(
                f"it was saved as a {base!a}, which the installed class is not. Load it with the "
                "version of the class that saved it."
            )
        saved = way.pop("parts", {})
        arguments = configs.joined(config or {}, defaults or {}, found[0])
        with undisturbed():
            made, used, swaps = self.twin(cls, found[0], arguments, way, saved)
            left = {label: part for label, part in saved.items() if label not in used}
            parts.match(swaps.unmatched(made), left, swaps)
            swaps.apply(made)
        return made

    def prepared(self, cls: Any, base: str | None) -> Any:
        """The class to make an instance of."""
        return cls

    def fill(self, value: Any, state: Any) -> None:
        attributes, extras = state
        present = backends.read_attributes(value)
        for name in extras.get("changed", ()):
            if name not in present and not classes.is_of_keras(type(value), name):
                raise IncompatibleError(
                    f"its {name!a} was changed, which Keras {keras.__version__} would ignore. Load "
                    "it with the release that saved it, and carry firkin.values over."
                )
        if "tracked" in extras:
            parts.retrack(value, extras["tracked"])
        if tracker := present.get("_tracker"):
            for each in backends.contents(tuple(attributes.values())):
                if type(each) in backends.TRACKED and each.tracker is None:
                    each.tracker = tracker
        own = {
            name: it for name, it in attributes.items() if not self.is_bookkeeping(value, name, it)
        }
        backends.write_attributes(value, own)
        self.finish(value, extras)


def _stores_that_differ(twin: Any, value: Any) -> Fields:
    made = parts.stores_of(twin)
    return {
        name: tuple(store)
        for name, store in parts.stores_of(value).items()
        if list(map(id, store)) != list(map(id, made.get(name, ())))
    }
