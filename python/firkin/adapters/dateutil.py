"""dateutil's time zones and calendar arithmetic."""

from typing import Any

from dateutil import relativedelta, tz

from firkin._errors import IncompatibleError
from firkin.adapters import Adapter
from firkin.adapters._parts import ConstructorAdapter


class ZoneAdapter(Adapter[Any]):
    """Stores only the key. pandas caches a zone's rules for the whole process, by its file name."""

    name = "dateutil.zone"
    saved_as = tz.tzfile

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, tz.tzfile) and cls.__module__.startswith("dateutil.")

    def fields(self, value: Any) -> dict[str, object] | None:
        key = getattr(value, "key", None) or str(value._filename).rpartition("zoneinfo/")[2]
        return {"key": key} if not key.startswith("/") and tz.gettz(key) == value else None

    def make(self, cls: Any, key: str) -> Any:
        zone = tz.gettz(key)
        if not isinstance(zone, tz.tzfile):
            raise IncompatibleError(
                f"this machine does not know the time zone {key!a}. Install the tzdata package."
            )
        return zone


class OffsetAdapter(Adapter[Any]):
    name = "dateutil.offset"
    types = (tz.tzoffset,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"name": value.tzname(None), "offset": value.utcoffset(None)}

    def make(self, cls: Any, name: str | None, offset: Any) -> Any:
        return cls(name, offset)


ADAPTERS = (
    ZoneAdapter(),
    OffsetAdapter(),
    ConstructorAdapter("dateutil.utc", "", tz.tzutc),
    ConstructorAdapter("dateutil.weekday", "weekday n", type(relativedelta.MO)),
    ConstructorAdapter(
        "dateutil.delta",
        "years months days leapdays hours minutes seconds microseconds "
        "year month day weekday hour minute second microsecond",
        relativedelta.relativedelta,
    ),
)
