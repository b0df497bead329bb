"""Pictures of text, through the Tesseract program."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from research_engine.readers.shortfalls import SetupError

MOST_PIXELS = 25_000_000  # that it is given; a larger picture is scaled down
CURE = "install Tesseract for OCR (Debian: apt install tesseract-ocr)"
PICTURE = f"a picture; {CURE}"


@dataclass(frozen=True)
class Tesseract:
    program: str
    languages: str

    def read(self, width: int, height: int, grey: bytes) -> str:
        """The text of an image of one byte a pixel, with an empty line between paragraphs."""
        done = subprocess.run(
            [self.program, "stdin", "stdout", "-l", self.languages, "--dpi", "300"],
            input=b"P5 %d %d 255\n" % (width, height) + grey,
            capture_output=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads spin, and slow a small machine
        )
        if done.returncode:
            why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise SetupError(f"Tesseract failed ({why}); check that OCR_LANGUAGES are installed")
        return done.stdout.decode(errors="replace")


def find_tesseract(languages: str) -> Tesseract | None:
    program = shutil.which("tesseract") if languages.lower() != "none" else None
    return Tesseract(program, languages) if program else None
