"""A user's file as text: in the encoding that is named, or else the one that chardet finds."""

import codecs
import gzip
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import chardet

from engine import BadInput, warn

MAX_BYTES = 4 << 30
UNDECODED = "\ufffd"
_KEPT_BYTE = re.compile("[\udc80-\udcff]")
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


class Decoded(NamedTuple):
    text: str
    """With a line feed at each line's end, and `UNDECODED` for a byte outside a named encoding."""
    is_windows_1252: bool
    """Whether it was taken for that, with no encoding named."""


def read_text(path: Path, kind: str) -> str:
    """`kind` is what a save dialogue calls such a file."""
    text, is_windows_1252 = decode_file(path, kind)
    if is_windows_1252:
        warn(
            f"{path} is not valid UTF-8, so it was read as Windows-1252. "
            "If it is in another encoding, save it as UTF-8."
        )
    return text


def decode_file(path: Path, kind: str, encoding: str | None = None, option: str = "") -> Decoded:
    """`option` is where the user can name an `encoding`, if anywhere."""
    content = _read_bytes(path)
    codec = encoding or _detect(content)
    text = _decode(content, codec, option)
    advice = f"If it is in another encoding, name that in {option}. " if option else ""
    is_binary = any(chr(control) in text for control in range(9))
    has_lost_bytes = UNDECODED in text and UNDECODED.encode() not in content
    if is_binary or (has_lost_bytes and not encoding):
        raise BadInput(
            f"{path}: this is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. {advice}"
            f'If it is a workbook, a document or an archive, save it as "{kind} UTF-8".'
        )
    is_windows_1252 = not encoding and codec == "cp1252" and not content.isascii()
    if is_windows_1252:
        _refuse_lines_of_utf_8(path, content, option)
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), is_windows_1252)


def _refuse_lines_of_utf_8(path: Path, content: bytes, option: str) -> None:
    """One stray byte would otherwise garble the letters of every other line."""
    first_lines: dict[bool, int] = {}
    for number, line in enumerate(content.splitlines(), 1):
        if not line.isascii():
            first_lines.setdefault(is_utf_8(line.decode("utf-8", "surrogateescape")), number)
    if len(first_lines) > 1:
        cure = f"name utf-8 or cp1252 in {option}" if option else "save the file as UTF-8"
        raise BadInput(
            f"{path}: line {first_lines[False]} is not UTF-8, but line {first_lines[True]} is. "
            f"Correct line {first_lines[False]}, or {cure}."
        )


def decode_lines(path: Path, encoding: str | None, option: str) -> list[str]:
    """A file's lines, none of which has a say in how another is decoded.

    With no `encoding`, bytes that are not UTF-8 are kept, for `decode_again`. The first line
    shows whether a carriage return ends a line.
    """
    content = _read_bytes(path)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding = encoding or _detect(content)
    if not encoding:
        text = content.decode("utf-8-sig", "surrogateescape")
    elif _decode(b"a\n", encoding, option) == "a\n":
        text = "\n".join(_decode(line, encoding, option) for line in content.split(b"\n"))
    else:
        text = _decode(content, encoding, option)
        if UNDECODED in text:  # One lost byte would shift all the letters after it.
            raise BadInput(
                f"{path}: some bytes are not {encoding}. Name the file's real encoding in "
                f"{option}, or save it as UTF-8."
            )
    first_end = re.search(r"\r*\n|\r", text)
    if first_end and first_end[0] == "\r":
        text = text.replace("\r", "\n")
    return [line.rstrip("\r").replace("\r", " ") + "\n" for line in text.split("\n")]


def is_utf_8(text: str) -> bool:
    """For a part of what `decode_lines` gave."""
    return text.isascii() or not _KEPT_BYTE.search(text)


def decode_again(text: str, only_utf_8: bool = False) -> str:
    """A part of what `decode_lines` gave, with `UNDECODED` for a byte that does not fit."""
    encoding = "utf-8" if only_utf_8 or is_utf_8(text) else "cp1252"
    return text.encode("utf-8", "surrogateescape").decode(encoding, "replace")


def _detect(content: bytes) -> str:
    found = chardet.detect(
        content, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    return found["encoding"] or "utf-8"


def _decode(content: bytes, encoding: str, option: str) -> str:
    try:
        text = content.decode(encoding, "replace")
        text.encode()  # A few codecs, such as utf-7, can give what is not text.
    except (LookupError, ValueError):
        raise BadInput(
            f'{option} is "{encoding}": no such encoding of text. '
            "Some usual ones are utf-8, utf-16, cp1250, cp1252, shift_jis and gbk."
        ) from None
    return text.removeprefix("\ufeff")


def _read_bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if file.seekable():  # Looks past the limit first, which takes no memory.
                file.seek(MAX_BYTES)
                if file.read(1):
                    raise BadInput(f"{path}: more than {MAX_BYTES:,} bytes. Use a part of it.")
                file.seek(0)
            return file.read()
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise BadInput(f"{path}: this is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: damaged gzip data ({error}). Compress it again.") from None
    except OSError as error:
        raise BadInput(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
