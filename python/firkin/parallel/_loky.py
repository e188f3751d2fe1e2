"""The module that loky is given by name. It subclasses `Pickler`, and reads with plain pickle."""

from firkin.parallel._messages import send

try:
    from cloudpickle import CloudPickler  # type: ignore[import-untyped]
except ImportError:  # Older releases of joblib bring their own.
    from joblib.externals.cloudpickle import CloudPickler


class Pickler(CloudPickler):  # type: ignore[misc]
    def dump(self, obj: object) -> None:
        send(self, CloudPickler.dump, obj, shares_script=False)
