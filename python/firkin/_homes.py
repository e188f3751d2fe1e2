"""Tells a library's modules, which are named, from the user's own, whose source is stored."""

import functools
import os
import sys
import sysconfig

SCRIPTS = ("__main__", "__mp_main__")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def is_installed(module: object) -> bool:
    """Whether the module of this name belongs to Python or to an installed package."""
    if not isinstance(module, str) or module in SCRIPTS:
        return False
    package = module.partition(".")[0]
    found = sys.modules.get(module) or sys.modules.get(package)
    file = getattr(found, "__dict__", {}).get("__file__")
    if package == "firkin" or not isinstance(file, str):
        folders = getattr(found, "__dict__", {}).get("__path__", ())
        own_folder = any(not _is_library_file(f"{each}/__init__.py", module) for each in folders)
        return found is not None and (package == "firkin" or not own_folder)
    # Some modules go by a second name: from Python 3.13, collections.abc is _collections_abc.py.
    own_name = getattr(vars(found).get("__spec__"), "name", module)
    return _is_library_file(file, own_name)


@functools.lru_cache(maxsize=4096)
def _is_library_file(file: str, module: str) -> bool:
    parts = os.path.abspath(file).split(os.sep)
    if not file.endswith(".py") or not _LIBRARY_FOLDERS.isdisjoint(parts):
        return True
    inside_package = parts[-1] == "__init__.py"
    root = os.sep.join(parts[: -(module.count(".") + 1 + inside_package)])
    return _holds_libraries(root)


@functools.lru_cache(maxsize=256)
def _holds_libraries(folder: str) -> bool:
    """Whether this is the standard library, or a folder that pip installed into."""
    try:
        return os.path.samefile(folder, sysconfig.get_path("stdlib")) or any(
            name.endswith(".dist-info") for name in os.listdir(folder)
        )
    except OSError:
        return False
