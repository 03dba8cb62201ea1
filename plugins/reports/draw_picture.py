"""Draws docs/images/show.svg: what `hookledger show` prints for a capture of Claude Code."""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from hookledger import Ledger

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "show.svg"
COLUMNS = 100
COLOURS = "1b1e24 f07178 8fce7a f0c674 6fb0f5 c792ea 66d0d8 dfe3ea"


def shown() -> str:
    with tempfile.TemporaryDirectory() as root, Ledger.create(root) as ledger:
        fixtures = ledger.registry.adapters["claude-code"].fixtures
        assert fixtures
        with (fixtures / "subagent_parallel.jsonl").open("rb") as lines:
            ledger.replay("claude-code", map(json.loads, lines))
        terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(COLUMNS), "TZ": "UTC"}
        command = [sys.executable, "-m", "hookledger", "--root", root, "show"]
        return subprocess.check_output(command, env=os.environ | terminal, encoding="utf-8")


def main() -> None:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(shown().rstrip()))
    palette = [(red, green, blue) for red, green, blue in map(bytes.fromhex, COLOURS.split())]
    # The stock picture fetches a font from the web.
    head, _, rest = CONSOLE_SVG_FORMAT.partition("@font-face")
    form = head + rest[rest.index(".{unique_id}-matrix") :]
    form = form.replace("Fira Code,", "Menlo, DejaVu Sans Mono, Consolas,")
    theme = TerminalTheme(palette[0], palette[-1], palette)
    picture = console.export_svg(
        title="hookledger show", theme=theme, code_format=form, unique_id="show"
    )
    PICTURE.write_text(picture, "utf-8")


if __name__ == "__main__":
    main()
