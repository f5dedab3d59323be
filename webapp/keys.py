import hashlib

from django.utils.crypto import salted_hmac


def key_of(*parts: object) -> int:
    """A stable, well-mixed number that fits a signed 64-bit column."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()) >> 1


def key_fingerprint() -> str:
    """Tells secret keys apart, and gives nothing of one away."""
    return salted_hmac("fingerprint", "", algorithm="sha256").hexdigest()[:16]
