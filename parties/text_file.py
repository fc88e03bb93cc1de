"""A user's file as text: in the encoding that is named or that it opens with, or else UTF-8.

Bytes that are not UTF-8 are read as Windows-1252, where they stand. Nothing is guessed from the
file as a whole, so no stray byte changes how another cell or sentence is read.
"""

import codecs
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from engine import BadInput, warn

MAX_BYTES = 4 << 30
UNDECODED = "\ufffd"
_KEPT_BYTE = re.compile("[\udc80-\udcff]")
# The words after such a byte go with it, or the end of „Fuß“ would pass for UTF-8. They stop at
# punctuation, and at the bytes with which UTF-8 starts punctuation and Western letters.
_WORDS = re.compile(rb"[\w '\x80-\xc1\xc4-\xe1\xe4-\xee]*")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    words = _WORDS.match(error.object, error.end)
    end = words.end() if words else error.end
    return error.object[error.start : end].decode("cp1252", "replace"), end


codecs.register_error("partysim.cp1252", _as_windows_1252)


class Decoded(NamedTuple):
    text: str
    stray_line: int
    """The first line with a byte that does not fit the encoding, or 0.

    If the encoding was named, `UNDECODED` stands for such bytes.
    """


def read_text(path: Path, kind: str) -> str:
    """`kind` is what a save dialogue calls such a file."""
    text, stray_line = decode_file(path, kind)
    if stray_line:
        warn(
            f"{path} has bytes that are not valid UTF-8, first on line {stray_line}, and those "
            "were read as Windows-1252. If it is in another encoding, save it as UTF-8."
        )
    return text


def decode_file(path: Path, kind: str, encoding: str | None = None, option: str = "") -> Decoded:
    """Every line ends in a line feed. `option` is where the user can name an `encoding`, if any."""
    text, stray_line = _decode(_read_bytes(path), encoding, option)
    is_binary = any(chr(control) in text for control in range(9))
    if is_binary or (stray_line and not encoding and UNDECODED in text):
        advice = f"If it is in another encoding, name that in {option}. " if option else ""
        where = f"{path}, line {stray_line}" if stray_line else path
        raise BadInput(
            f"{where}: this is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. {advice}"
            f'If it is a workbook, a document or an archive, save it as "{kind} UTF-8".'
        )
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), stray_line)


def decode_lines(path: Path, encoding: str | None, option: str) -> list[str]:
    """A file's lines, none of which has a say in how another is decoded.

    With no `encoding`, bytes that are not UTF-8 are kept, for `decode_again`. The first line
    shows whether a carriage return ends a line.
    """
    content = _read_bytes(path)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding = encoding or json.detect_encoding(content)
    if not encoding:
        text = content.decode("utf-8-sig", "surrogateescape")
    elif _decode(b"a\n", encoding, option).text == "a\n":
        text = "\n".join(_decode(line, encoding, option).text for line in content.split(b"\n"))
    else:
        text, stray_line = _decode(content, encoding, option)
        if stray_line:  # One lost byte would shift all the letters after it.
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
    errors = "replace" if only_utf_8 else "partysim.cp1252"
    return text.encode("utf-8", "surrogateescape").decode("utf-8", errors)


def _decode(content: bytes, encoding: str | None, option: str) -> Decoded:
    codec = encoding or json.detect_encoding(content)  # Tells UTF-8, UTF-16 and UTF-32 apart.
    try:
        try:
            text, stray_line = content.decode(codec), 0
        except UnicodeDecodeError as error:
            is_unnamed_utf_8 = not encoding and error.encoding == "utf-8"
            text = content.decode(codec, "partysim.cp1252" if is_unnamed_utf_8 else "replace")
            stray_line = len(error.object[: error.start + 1].splitlines())
        if encoding:
            text.encode()  # A few codecs, such as utf-7, can give what is not text.
    except (LookupError, ValueError):
        raise BadInput(
            f'{option} is "{encoding}": no such encoding of text. '
            "Some usual ones are utf-8, utf-16, cp1250, cp1252, shift_jis and gbk."
        ) from None
    return Decoded(text.removeprefix("\ufeff"), stray_line)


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
