"""The keyed digest behind every fingerprint. It is quick to import."""

import hmac
from functools import lru_cache, partial

# A copy of a keyed one takes half the time of keying a new one.
_keyed = lru_cache(maxsize=16)(partial(hmac.new, digestmod="sha256"))


def keyed_digest(key: bytes, data: bytes) -> str:
    keyed = _keyed(key).copy()
    keyed.update(data)
    return keyed.hexdigest()[:24]


def text_digest(key: bytes, text: str) -> str:
    return keyed_digest(key, text.encode("utf-8", "surrogatepass"))
