"""Two published rules for spotting repetition, written from their papers."""

import zlib
from collections import Counter

# Table A1 of Rae et al. (2021), by the length of the word sequence.
TOP_SEQUENCE_LIMITS = {2: 0.20, 3: 0.18, 4: 0.16}
REPEATED_SEQUENCE_LIMITS = {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.10}


def whisper_flags(text: str) -> bool:
    """Radford et al. (2022) decode again when zlib shrinks the text more than 2.4 times."""
    raw = text.encode()
    return len(raw) / len(zlib.compress(raw)) > 2.4


def repeats_parts(text: str, separator: str) -> bool:
    parts = [part for part in text.split(separator) if part.strip()]
    again = Counter(parts) - Counter(set(parts))
    characters = sum(len(part) * count for part, count in again.items())
    return again.total() > 0.3 * len(parts) or characters > 0.2 * len(text)


def gopher_flags(text: str) -> bool:
    """A sequence must occur twice, or every short answer would be mostly its own top one."""
    if repeats_parts(text, "\n") or repeats_parts(text, "\n\n"):
        return True
    words = text.split()
    characters = sum(map(len, words))
    for size, limit in (TOP_SEQUENCE_LIMITS | REPEATED_SEQUENCE_LIMITS).items():
        sequences = [tuple(words[at : at + size]) for at in range(len(words) - size + 1)]
        counts = Counter(sequences)
        kept = counts.most_common(1) if size in TOP_SEQUENCE_LIMITS else counts.items()
        repeated = {sequence for sequence, count in kept if count > 1}
        covered = {
            place
            for at, sequence in enumerate(sequences)
            if sequence in repeated
            for place in range(at, at + size)
        }
        if sum(len(words[place]) for place in covered) > limit * characters:
            return True
    return False
