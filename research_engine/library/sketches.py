"""MinHash: how alike two texts are, from a few bytes of each that give none of its words away."""

import itertools
import zlib
from collections.abc import Iterator, Mapping

import numpy as np

from research_engine.retrieval.words import tokens

ALIKE = 0.5  # of their pairs of words; git also takes a half for a renaming
_READ_CHARS = 100_000
# Sketches are stored, so these must not change. CRC-32 spreads them; an odd factor permutes.
_FACTORS = np.array([zlib.crc32(bytes([n])) | 1 for n in range(256)], np.uint32)


def sketch(text: str) -> bytes:
    pairs = itertools.pairwise(["", *tokens(text[:_READ_CHARS]), ""])
    hashes = np.array([zlib.crc32(f"{one} {other}".encode()) for one, other in set(pairs)], np.uint32)
    return bytes(int(hashes[(hashes * factor).argmin()]) & 255 for factor in _FACTORS)


def most_alike(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    """Each old one's new version, where it has one. None is given twice."""
    pairs, taken = dict[str, str](), set[str]()
    for _, one, other in sorted(_candidates(old, new)):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def _candidates(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> Iterator[tuple[float, str, str]]:
    """The few best of each, with how much they differ. Thousands of files may follow one template."""
    names = list(new)
    rows = np.frombuffer(b"".join(new.values()), np.uint8).reshape(-1, len(_FACTORS))
    for name, own in old.items():
        shares = (rows == np.frombuffer(own, np.uint8)).mean(axis=1)
        best = np.argsort(-shares, kind="stable")[:8]
        yield from ((1 - float(shares[at]), name, names[at]) for at in best if shares[at] >= ALIKE)
