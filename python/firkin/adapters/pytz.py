"""pytz's time zones, which pandas 2 uses by default."""

from typing import Any

import pytz

from firkin._errors import IncompatibleError
from firkin.adapters import Adapter


class ZoneAdapter(Adapter[Any]):
    """Each zone has a class of its own, with an instance for each offset that it has ever used."""

    name = "pytz.zone"
    saved_as = pytz.BaseTzInfo

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, pytz.BaseTzInfo) and cls.__module__.partition(".")[0] == "pytz"

    def fields(self, value: Any) -> dict[str, object]:
        varies = hasattr(value, "_tzinfos")
        period = (value._utcoffset, value._dst, value._tzname) if varies else None
        return {"key": value.zone, "period": period}

    def make(self, cls: Any, key: str, period: Any) -> Any:
        # pytz's own unpickler would add an unknown period to the zone that the process shares.
        try:
            zone: Any = pytz.timezone(key)
            if period is None:
                return zone
            periods = vars(zone)["_tzinfos"]
            by_offsets = {each[:2]: found for each, found in periods.items()}
            # Releases of the database disagree, above all about local mean time.
            return periods.get(period) or by_offsets.get(period[:2]) or type(zone)(period, periods)
        except KeyError as error:
            raise IncompatibleError(
                f"this pytz does not know the time zone {key!a} as it was saved. Install the "
                "version of pytz that saved it."
            ) from error


class OffsetAdapter(Adapter[Any]):
    name = "pytz.offset"
    types = (type(pytz.FixedOffset(1)),)

    def fields(self, value: Any) -> dict[str, object]:
        return {"minutes": value._minutes}

    def make(self, cls: Any, minutes: int) -> Any:
        return pytz.FixedOffset(minutes)


# A fixed offset may also be a BaseTzInfo, so it goes first.
ADAPTERS = (OffsetAdapter(), ZoneAdapter())
