"""The reports' SQL, which DuckDB and ClickHouse both run as it stands."""

from datetime import date
from importlib.resources import files
from typing import NamedTuple

from hookledger_export._tables.layout import GENERATIONS, SPANS, USAGE

# Each report, and the table that it reads.
REPORTS = {"totals": GENERATIONS, "time": GENERATIONS, "tokens": USAGE, "tools": SPANS}


class Days(NamedTuple):
    """The UTC days on which generations began, both ends included."""

    first: date
    last: date


def query(report: str) -> str:
    return (files("hookledger_export") / "sql" / f"{report}.sql").read_text("utf-8")
