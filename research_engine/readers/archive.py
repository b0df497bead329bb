"""A ZIP of other files."""

import functools
import zipfile
import zlib

from research_engine.core.errors import UnreadableError
from research_engine.readers.bundle import Bundle
from research_engine.readers.extract import Extract
from research_engine.readers.file import MAX_FILE_BYTES, TOO_LARGE, File

MOST_MEMBERS = 10_000


def read(file: File) -> Extract:
    members = [member for member in file.archive.infolist() if not member.is_dir()]
    if len(members) > MOST_MEMBERS:
        raise UnreadableError(f"it holds more than the limit of {MOST_MEMBERS:,} files; unpack it")
    bundle = Bundle(file)
    for member in sorted(members, key=lambda member: member.filename):
        name = member.filename.replace("\\", "/")
        if not any(part.startswith(("__MACOSX", "~$", ".")) and part.strip(".") for part in name.split("/")):
            bundle.add_file(name, name, functools.partial(_unpacked, file, member))
    return bundle.whole()


def _unpacked(file: File, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_FILE_BYTES:
        raise UnreadableError(TOO_LARGE)
    try:
        return file.archive.read(member, pwd=(file.password or "").encode())
    except NotImplementedError:
        raise UnreadableError("it is packed or locked in a way that cannot be read; unpack it") from None
    except (RuntimeError, zipfile.BadZipFile, zlib.error, EOFError):
        raise (
            file.locked if member.flag_bits & 1 else UnreadableError("it is damaged; get it again")
        ) from None
