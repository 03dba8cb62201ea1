"""What a usage record cost: by the harness, else the user's `prices.toml`, else genai-prices."""

import math
import tomllib
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from hookledger import LedgerError, Usage, UsageRecord
from hookledger.plugin import UsageScope
from hookledger_reports._marks import Mark

_MILLION = 1_000_000
# Few enough tokens to be under every long-context threshold.
_SAMPLE = 1000


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def cost(self, used: Usage) -> float:
        read, written = used.cache_read_tokens or 0, used.cache_write_tokens or 0
        fresh = max(used.input_tokens - read - written, 0)
        cached = read * self.cache_read + written * self.cache_write
        return (fresh * self.input + cached + used.output_tokens * self.output) / _MILLION


class Prices:
    def __init__(self, root: Path) -> None:
        self._overrides = _read_overrides(root / "prices.toml")

    @property
    def listing(self) -> dict[str, list[float]]:
        return {model: list(rates) for model, rates in self._overrides.items()}

    def pricer(self, remembered: dict[str, float | None] | None = None) -> "Pricer":
        return Pricer(self._overrides, remembered or {})


class Pricer:
    """The library takes longer to import than a report to make, so its answers are `remembered`."""

    def __init__(self, overrides: dict[str, Rates], remembered: dict[str, float | None]) -> None:
        self._overrides, self.remembered = overrides, remembered
        self.has_estimated = False

    def __call__(self, record: UsageRecord) -> tuple[float | None, int]:
        used = record.usage
        if used.cost_usd is not None:
            return used.cost_usd, Mark.PRICED_BY_HARNESS.value
        self.has_estimated = True
        if record.model is None:
            return None, Mark.UNPRICED.value
        if rates := self._overrides.get(record.model.lower()):
            return rates.cost(used), Mark.PRICED_BY_OVERRIDE.value
        counts = (
            used.input_tokens,
            used.output_tokens,
            used.cache_read_tokens or 0,
            used.cache_write_tokens or 0,
        )
        key = f"{record.model} {record.at_ms} {counts}"
        if key not in self.remembered:
            self.remembered[key] = _estimate(record.model, record.at_ms, used, counts)
        cost = self.remembered[key]
        return cost, (Mark.UNPRICED if cost is None else Mark.PRICED_BY_LIBRARY).value


@cache
def library_version() -> str:
    return version("genai-prices")


def _estimate(model: str, at_ms: int, used: Usage, counts: tuple[int, ...]) -> float | None:
    import genai_prices

    provider, _, name = model.rpartition("/")
    moment = datetime.fromtimestamp(at_ms / 1000, UTC)

    def price(tokens_in: int, tokens_out: int, read: int, written: int) -> float:
        usage = genai_prices.Usage(
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        found = genai_prices.calc_price(
            usage, name, provider_id=provider or None, genai_request_timestamp=moment
        )
        return float(found.total_price)

    try:
        if used.method is UsageScope.REQUEST:
            return price(*counts)
        # The sum of many requests would pass for one long one, which some vendors charge more for.
        n = _SAMPLE
        samples = (n, 0, 0, 0), (0, n, 0, 0), (n, 0, n, 0), (n, 0, 0, n)
        return Rates(*(price(*sample) * _MILLION / n for sample in samples)).cost(used)
    except (LookupError, ValueError):
        return None


def _read_overrides(path: Path) -> dict[str, Rates]:
    try:
        models = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise LedgerError(f"{path} is not TOML in UTF-8 ({error}); mend it") from None
    return {model.lower(): _rates(path, model, given) for model, given in models.items()}


def _rates(path: Path, model: str, given: Any) -> Rates:
    def refuse(problem: str) -> LedgerError:
        return LedgerError(f"{path}: {model} {problem}")

    if not isinstance(given, dict):
        raise refuse('is not a table; put prices under a heading such as ["model-name"]')
    for name, value in given.items():
        if isinstance(value, dict):
            raise refuse(f'is cut at a dot; put the name in quotes, as in ["{model}.{name}"]')
        if name not in Rates._fields:
            raise refuse(f"has {name}, which is no price; use {', '.join(Rates._fields)}")
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise refuse(f"has a bad {name}; give dollars for a million tokens, as a bare number")
    if missing := [name for name in ("input", "output") if name not in given]:
        raise refuse(f"has no {missing[0]} price; add one")
    return Rates(**{"cache_read": given["input"], "cache_write": given["input"], **given})
