"""Temporary files and folders. The original deletes its own, so the copy gets another."""

import io
import os
import tempfile
from typing import Any

from firkin._names import Name
from firkin._notes import Note
from firkin.adapters import _text
from firkin.adapters._runtime import Remade
from firkin.adapters.files import TextAdapter, contents_of


def _deletes_itself(file: Any) -> bool:
    return bool(file._closer.delete and not file.file.closed)


class FileAdapter(Remade):
    """One that is closed or that stays on disk is an ordinary file in a wrapper."""

    name = "temporary.file"
    base = tempfile._TemporaryFileWrapper

    def for_value(self, value: Any) -> Remade:
        return _DELETED_FILE if _deletes_itself(value) else self

    def fields(self, value: Any) -> dict[str, object]:
        return {"file": value.file, "name": value.name}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return super().make(cls, delete=False, **fields)

    def attributes(self, value: Any) -> dict[str, Any]:
        # It caches the attributes of its file.
        found = super().attributes(value)
        return {name: found[name] for name in found if not hasattr(type(value.file), name)}


class DeletedFileAdapter(FileAdapter):
    """Trust in the wrapper's own class would let a file call it to delete any other."""

    name = "temporary.deleted_file"
    saved_name = Name("tempfile", "NamedTemporaryFile")
    outcome = "a new temporary file, with another name, gets its contents"

    def fields(self, value: Any) -> dict[str, object]:
        file, text = value.file, None
        if isinstance(file, io.TextIOWrapper):
            text = TextAdapter().fields(file)
            del text["buffer"]
        else:
            file.flush()
        return {
            "mode": file.mode,
            "suffix": os.path.splitext(value.name)[1],
            "text": text,
            "position": None if text else file.tell(),
            "contents": contents_of(value),
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        text = fields["text"] or {}
        options: Any = {key: text.get(key) for key in ("encoding", "errors", "newline")}
        options.update(mode=fields["mode"], suffix=fields["suffix"])
        made = tempfile.NamedTemporaryFile(**options)  # noqa: SIM115
        with open(made.name, "wb") as file:
            file.write(fields["contents"])
        made.seek(text.get("position", fields["position"]))
        if text.get("unread") is not None:
            _text.step_back(made.file, text["newline"], text["position"], text["unread"])
        return made


class FolderAdapter(Remade):
    name = "temporary.folder"
    base = tempfile.TemporaryDirectory

    def fields(self, value: Any) -> dict[str, object]:
        return {"cleaned_up": not value._finalizer.alive}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = super().make(cls)
        if fields["cleaned_up"]:
            self.base.cleanup(made)
        return made

    def note(self, value: Any) -> Note:
        if not os.path.isdir(value.name) or not os.listdir(value.name):
            return Note("recreated", "it comes back as a new temporary folder")
        return Note(
            "dropped",
            f"it comes back as a new, empty folder, without the files in {value.name}",
            "keep what must last in the model, or in a folder that stays",
        )


_DELETED_FILE = DeletedFileAdapter()

ADAPTERS = (FileAdapter(), _DELETED_FILE, FolderAdapter())
