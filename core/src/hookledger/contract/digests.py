"""The keyed digest behind every fingerprint: HMAC-SHA-256. It is quick to import."""

from functools import lru_cache
from hashlib import sha256
from typing import Any

_BLOCK_BYTES = 64


@lru_cache(maxsize=16)
def _keyed(key: bytes) -> tuple[Any, Any]:
    """As in section 4 of RFC 2104. It takes half the time of `hmac`, for ids by the million."""
    block = (sha256(key).digest() if len(key) > _BLOCK_BYTES else key).ljust(_BLOCK_BYTES, b"\0")
    return sha256(bytes(one ^ 0x36 for one in block)), sha256(bytes(one ^ 0x5C for one in block))


def keyed_digest(key: bytes, data: bytes | str) -> str:
    inner, outer = _keyed(key)
    inner, outer = inner.copy(), outer.copy()
    inner.update(data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data)
    outer.update(inner.digest())
    digest: str = outer.hexdigest()
    return digest[:24]
