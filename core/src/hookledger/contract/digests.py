"""The keyed digest behind every fingerprint: HMAC-SHA-256. It is quick to import."""

from stringzilla import hmac_sha256  # a quarter of the time of `hmac`, for ids by the million


def keyed_digest(key: bytes, data: bytes | str) -> str:
    message = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    digest: bytes = hmac_sha256(key, message)
    return digest[:12].hex()
