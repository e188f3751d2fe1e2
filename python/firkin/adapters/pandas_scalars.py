"""pandas' scalars and date offsets."""

from typing import Any

import numpy as np
import pandas as pd

from firkin.adapters import Adapter
from firkin.adapters._parts import ConstructorAdapter


class TimestampAdapter(Adapter[Any]):
    """Its own pickle loses `fold`."""

    name = "pandas.timestamp"
    types = (pd.Timestamp,)

    def fields(self, value: Any) -> dict[str, object]:
        ticks = int(value.asm8.view(np.int64))
        return {"ticks": ticks, "unit": value.unit, "tz": value.tzinfo, "fold": value.fold}

    def make(self, cls: Any, ticks: int, unit: Any, tz: Any, fold: int) -> Any:
        made = cls(np.datetime64(ticks, unit))
        if tz is not None:
            made = made.tz_localize("UTC").tz_convert(tz)
        if made.fold == fold:
            return made
        # pytz does not go by `fold`, so changing it could move the instant.
        folded = made.replace(fold=fold)
        return folded if folded.asm8 == made.asm8 else made


class TimedeltaAdapter(Adapter[Any]):
    name = "pandas.timedelta"
    types = (pd.Timedelta,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"ticks": int(value.asm8.view(np.int64)), "unit": value.unit}

    def make(self, cls: Any, ticks: int, unit: Any) -> Any:
        return cls(np.timedelta64(ticks, unit))


class NaTAdapter(ConstructorAdapter):
    def make(self, cls: Any, **fields: Any) -> Any:
        return pd.NaT


class OffsetAdapter(Adapter[Any]):
    name = "pandas.offset"
    types = tuple(
        cls
        for cls in vars(pd.offsets).values()
        if isinstance(cls, type) and cls not in (pd.offsets.BaseOffset, pd.offsets.Tick)
    )

    def fields(self, value: Any) -> dict[str, object]:
        # The order of a DateOffset's keywords depends on the hash seed.
        options = dict(sorted(value.kwds.items()))
        if (calendar := options.get("calendar")) is not None:
            options["calendar"] = (calendar.weekmask, calendar.holidays)
        if options.get("method") == 3:
            del options["method"]  # Western Easter, the only one that pandas 2 knows.
        return {"n": value.n, "normalize": value.normalize, "options": options}

    def make(self, cls: Any, n: int, normalize: bool, options: dict[str, Any]) -> Any:
        if "calendar" in options:
            options = {**options, "calendar": np.busdaycalendar(*options["calendar"])}
        return cls(n=n, normalize=normalize, **options)


ADAPTERS = (
    TimestampAdapter(),
    TimedeltaAdapter(),
    OffsetAdapter(),
    NaTAdapter("pandas.nat", "", type(pd.NaT)),
    ConstructorAdapter("pandas.period", "ordinal freq", pd.Period),
    ConstructorAdapter("pandas.interval", "left right closed", pd.Interval),
)
