"""Code that is part of the way through running, and views of memory."""

import types
from typing import Any

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin.adapters import Adapter
from firkin.adapters._runtime import Refusal


class GeneratorAdapter(Adapter[Any]):
    """Only one that has finished has nothing to lose."""

    name = "execution.finished_generator"
    types = (types.GeneratorType,)
    saved_name = Name("types", "GeneratorType")

    def fields(self, value: Any) -> dict[str, object]:
        if value.gi_frame is not None:
            raise UnsavableError(
                f"a generator ({value.__qualname__}) keeps its place in running code, which cannot "
                "be saved. Keep a list of its items, or what it is made from and a position"
            )
        return {}

    def make(self, cls: Any) -> Any:
        finished = (None for _ in range(0))
        finished.close()
        return finished


class ViewAdapter(Adapter[memoryview]):
    """A view of a whole `bytearray` stays tied to it. Any other keeps just the bytes it shows."""

    name = "execution.view"
    types = (memoryview,)

    def fields(self, value: memoryview) -> dict[str, object]:
        if value.format.lstrip("@") not in "cbB?hHiIlLqQnNfd":
            raise UnsavableError(
                "its items are not plain numbers. Keep numpy.asarray(view) instead"
            )
        source: Any = value.obj
        if type(source) is not bytearray or len(source) != value.nbytes or not value.c_contiguous:
            source = value.tobytes() if value.readonly else bytearray(value)
        return {
            "source": source,
            "format": value.format,
            "shape": value.shape,
            "readonly": value.readonly,
        }

    def make(self, cls: Any, /, **fields: Any) -> memoryview:
        view: Any = memoryview(fields["source"])
        shape = [fields["shape"]] if len(fields["shape"]) != 1 and view.nbytes else []
        view = view.cast(fields["format"], *shape)
        return view.toreadonly() if fields["readonly"] else view  # type: ignore[no-any-return]


ADAPTERS = (
    GeneratorAdapter(),
    ViewAdapter(),
    Refusal(
        "execution.coroutine",
        "a coroutine keeps its place in running code, which cannot be saved. Await it, and keep "
        "the result instead",
        types.CoroutineType,
        types.AsyncGeneratorType,
    ),
    Refusal(
        "execution.frame",
        "it is a piece of this process's call stack. Keep its text instead, from the traceback "
        "module",
        types.FrameType,
        types.TracebackType,
    ),
)
