"""Masked arrays and random generators. Arrays, scalars and dtypes are handled natively."""

from typing import Any

import numpy as np
from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

from firkin._errors import CorruptFileError
from firkin.adapters import Adapter, inherits_pickling


class MaskedArrayAdapter(Adapter[Any]):
    """Its own pickle copies the data, and loses the hardness of the mask and the lack of one."""

    name = "numpy.masked_array"

    def accepts(self, cls: type) -> bool:
        return cls is not np.ma.mvoid and inherits_pickling(cls, np.ma.MaskedArray)

    def fields(self, value: Any) -> dict[str, object]:
        mask = np.ma.getmask(value)
        return {
            "data": np.ma.getdata(value),
            "mask": None if mask is np.ma.nomask else mask,
            # The `fill_value` property would store the default on the original.
            "fill_value": value._fill_value,
            "hard_mask": bool(value.hardmask),
        }

    def make(self, cls: Any, data: Any, mask: Any, fill_value: Any, hard_mask: bool) -> Any:
        if mask is not None and mask.shape != data.shape:
            raise CorruptFileError(
                f"its mask has shape {mask.shape} and its data {data.shape}. Get a sound copy."
            )
        mask = np.ma.nomask if mask is None else mask
        made: Any = np.ma.MaskedArray.__new__(cls, data, mask=mask, hard_mask=hard_mask)
        # The setter would refuse the default, 999999, for the narrow types that numpy gives it to.
        made._fill_value = None if fill_value is None else np.array(fill_value)
        return made

    def state(self, value: Any) -> object:
        own = vars(np.ma.MaskedArray(()))
        return {name: item for name, item in vars(value).items() if name not in own} or None

    def fill(self, value: Any, state: dict[str, object]) -> None:
        vars(value).update(state)


class RecordAdapter(Adapter[Any]):
    """One row of an array that has objects among its fields. Other scalars are saved natively."""

    name = "numpy.record"
    types = (np.void,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"row": np.array(value)}

    def make(self, cls: Any, row: Any) -> Any:
        if row.shape != () or row.dtype.type is not cls:
            raise CorruptFileError("it is not one row of its type. Get a sound copy.")
        return row[()]


class SeedSequenceAdapter(Adapter[Any]):
    name = "numpy.seed_sequence"
    types = (SeedSequence,)

    def fields(self, value: SeedSequence) -> dict[str, object]:
        return {
            "entropy": value.entropy,
            "spawn_key": value.spawn_key,
            "pool_size": value.pool_size,
            "n_children_spawned": value.n_children_spawned,
        }

    def make(self, cls: Any, **fields: Any) -> SeedSequence:
        return SeedSequence(**fields)


class BitGeneratorAdapter(Adapter[BitGenerator]):
    name = "numpy.bit_generator"
    types = (
        np.random.MT19937,
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.Philox,
        np.random.SFC64,
    )

    def fields(self, value: Any) -> dict[str, object]:
        return {"state": value.state, "seed_seq": value._seed_seq}

    def make(self, cls: Any, state: dict[str, Any], seed_seq: Any) -> BitGenerator:
        made: Any = cls(0 if seed_seq is None else seed_seq)
        if seed_seq is None and cls is np.random.MT19937:
            made._legacy_seeding(0)  # The way that RandomState comes to have no seed sequence.
        elif seed_seq is None and cls is np.random.Philox:
            made = cls(key=0)
        made.state = state
        return made  # type: ignore[no-any-return]


class GeneratorAdapter(Adapter[Generator]):
    name = "numpy.generator"
    types = (Generator,)

    def fields(self, value: Generator) -> dict[str, object]:
        return {"bit_generator": value.bit_generator}

    def make(self, cls: Any, bit_generator: BitGenerator) -> Generator:
        return Generator(bit_generator)


class RandomStateAdapter(Adapter[RandomState]):
    name = "numpy.random_state"
    types = (RandomState,)

    def fields(self, value: RandomState) -> dict[str, object]:
        state = value.get_state(legacy=False)
        return {
            "bit_generator": value._bit_generator,
            "has_gauss": state["has_gauss"],
            "gauss": state["gauss"],
        }

    def make(self, cls: Any, bit_generator: BitGenerator, **spare_normal: Any) -> RandomState:
        made = RandomState(bit_generator)
        state: Any = {**bit_generator.state, **spare_normal}
        made.set_state(state)
        return made


ADAPTERS = (
    MaskedArrayAdapter(),
    RecordAdapter(),
    SeedSequenceAdapter(),
    BitGeneratorAdapter(),
    GeneratorAdapter(),
    RandomStateAdapter(),
)
