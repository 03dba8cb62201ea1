"""The bounded strings and numbers of a row. Each carries its JSON Schema keywords."""

import re
from typing import Annotated, Any

MAX_NAME_CHARS = 128
MAX_COUNT = 10**12


class Keywords:
    """JSON Schema keywords that narrow an annotated type."""

    def __init__(self, **keywords: Any) -> None:
        self.keywords = keywords


Id = Annotated[str, Keywords(pattern="^[0-9a-f]{8,64}$")]
Word = Annotated[str, Keywords(pattern="^[a-z][a-z0-9_-]{0,63}$")]
Name = Annotated[str, Keywords(maxLength=MAX_NAME_CHARS, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
Timestamp = Annotated[str, Keywords(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
Count = Annotated[int, Keywords(minimum=0)]
Amount = Annotated[float, Keywords(minimum=0)]

# Controls, line and direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` with U+FFFD for whatever a terminal would act on or UTF-8 cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)
