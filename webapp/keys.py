import hashlib


def key_of(*parts: object) -> int:
    """A stable, well-mixed number that fits a signed 64-bit column."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()) >> 1
