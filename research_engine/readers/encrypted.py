"""Word, PowerPoint and Excel files with a password, through msoffcrypto."""

import dataclasses
import io

import msoffcrypto

from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.formats import extract_of

EXCEL_S_OWN = "VelvetSweatshop"  # with which it locks a workbook that opens without a password


def read(file: File) -> Extract:
    return extract_of(dataclasses.replace(file, body=decrypted(file), notes=set()))


def decrypted(file: File) -> bytes:
    try:
        office = msoffcrypto.OfficeFile(io.BytesIO(file.body))
        office.load_key(password=file.password or EXCEL_S_OWN)
        office.decrypt(plain := io.BytesIO())
    except (msoffcrypto.exceptions.DecryptionError, msoffcrypto.exceptions.FileFormatError):
        raise file.locked from None
    return plain.getvalue()
