"""Reads the options of `dump` and `load`, in firkin's spellings and in joblib's."""

from typing import Literal, TypeAlias

from firkin._core import Compression

Compress: TypeAlias = Literal["auto", "none", "max"] | bool | int | str | tuple[str, int]

_BY_NAME = {
    "auto": Compression.AUTO,
    "none": Compression.NONE,
    "max": Compression.MAX,
    # joblib names a compressor. firkin has its own, and takes the name as a measure of effort.
    **dict.fromkeys(("zlib", "gzip", "bz2", "lz4"), Compression.AUTO),
    **dict.fromkeys(("lzma", "xz"), Compression.MAX),
}
_BY_LEVEL = (Compression.NONE, *[Compression.AUTO] * 8, Compression.MAX)


def compression(compress: Compress) -> Compression:
    match compress:
        case str(name) if name in _BY_NAME:
            return _BY_NAME[name]
        case int(level) if 0 <= level <= 9:
            return _BY_LEVEL[level]
        case (str(name), int(level)) if name in _BY_NAME and 0 <= level <= 9:
            return _BY_LEVEL[level]
    raise ValueError(
        f'compress must be "auto", "none" or "max", or a joblib level from 0 to 9, not {compress!r}'
    )


def wants_mapping(mmap: bool, mmap_mode: str | None) -> bool:
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(
            f'mmap_mode must be "r" or "c", not {mmap_mode!r}: writing through a mapping would '
            "break the file's checksums"
        )
    return bool(mmap) or mmap_mode == "r"


def check_reading(verify: object, only: object) -> None:
    if verify is not True and verify is not False and verify != "auto":
        raise ValueError(f'verify must be "auto", True or False, not {verify!r}')
    if only is not None and not isinstance(only, str):
        raise TypeError(f"""only takes one path as text, such as "['encoder']", not {only!r}""")
