"""Reads the `sign` argument, and decides whether a model is signed unasked."""

import os
import warnings
from typing import TypeAlias

from firkin import _core
from firkin._core import PrivateKey
from firkin._errors import Error

Sign: TypeAlias = bool | str | bytes | os.PathLike[str] | None


class UnsignedWarning(UserWarning):
    """You have a key, but a file was saved without a signature."""

    __module__ = "firkin"


def key_given(sign: Sign) -> PrivateKey | None:
    """The key that the caller asked for. No error repeats the argument, which may be a secret."""
    if sign is None or sign is False:
        return None
    if sign is True:
        if key := PrivateKey.own():
            return key
        raise Error("sign=True needs a key of your own. Run `firkin keygen` once to make it.")
    if not isinstance(sign, str | bytes | os.PathLike):
        raise TypeError(
            "sign takes None, True, False, the path of a private key or its PEM text, not "
            f"{type(sign).__name__}"
        )
    text = os.fsencode(sign)
    if not isinstance(sign, os.PathLike):
        if any(mark in text for mark in (b"-----", b"ed25519:", b"\n", b"\0")):
            return PrivateKey.from_pem(text)
        if not os.path.exists(text):
            raise FileNotFoundError(
                "sign is neither the path of a private key nor its PEM text. `firkin keygen` "
                "makes a key."
            )
    return PrivateKey.read(text)


def automatic_key(capture: _core.Capture, borrowed_code: bool) -> tuple[PrivateKey | None, str]:
    """The user's key, if they have one and the model is theirs to sign; else perhaps why not."""
    try:
        key = PrivateKey.own()
    except (Error, OSError) as error:
        # A trained model is worth more than its signature.
        return None, f"your key cannot be read ({error}). Repair it, or pass sign=False."
    if key is None:
        return None, ""
    what = "some of its code" if borrowed_code else _core.find_loan(capture)
    if not what or not _needs_trust(capture):
        return key, ""
    return None, (
        f"{what} was loaded, with trust, from a file that you did not sign. To vouch for it, pass "
        "sign=True; to leave it unsigned without this warning, pass sign=False."
    )


def _needs_trust(capture: _core.Capture) -> bool:
    try:
        return _core.needs_trust(capture)
    except Error:
        return True


def warn_unsigned(why: str, stacklevel: int) -> None:
    if why:
        warnings.warn(f"the model was saved unsigned: {why}", UnsignedWarning, stacklevel + 1)
