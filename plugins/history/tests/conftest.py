import json
import shutil
from pathlib import Path

import pytest

FILES = Path(__file__).with_name("files")


class Machine:
    """A home with one harness's real files, and what is true of them."""

    def __init__(self, adapter, home, cli):
        self.adapter, self.home, self.cli = adapter, home, cli
        self.source = FILES / adapter.replace("-", "_")
        self.truth = json.loads((self.source / "truth.json").read_text())
        self.natives = self.truth["sessions"]
        shutil.copytree(self.source / "home", home, dirs_exist_ok=True)

    def file(self, session):
        (path,) = self.home.rglob(f"*{self.natives[session]}.jsonl*")
        return path

    def rewrite(self, change):
        """Put each row through `change`, which returns None to drop it."""
        for path in self.home.rglob("*.jsonl"):
            rows = filter(None, map(change, map(json.loads, path.read_text().splitlines())))
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))

    def ask_aside(self, session):
        """The file of a side question, which repeats the replies under new request ids."""
        rows = map(json.loads, self.file(session).read_text().splitlines())
        replies = (row for row in rows if row.get("type") == "assistant" and "requestId" in row)
        copies = (
            row | {"requestId": f"{row['requestId']}b", "isSidechain": True} for row in replies
        )
        side = self.file(session).with_suffix("") / "subagents" / "agent-aside.jsonl"
        side.write_text("".join(json.dumps(row) + "\n" for row in copies))
        return side

    def record_live(self, change=lambda line: line):
        lines = filter(None, map(change, (self.source / "live.jsonl").read_text().splitlines()))
        self.cli("record", "--adapter", self.adapter, stdin="\n".join(lines))

    def run_import(self, *options):
        listed = self.cli("import", "--json", *options).json()["harnesses"]
        return next(one for one in listed if one["adapter"] == f"{self.adapter}-history")

    def counted(self, session=None):
        """The ledger's tokens, in the form of the truth."""
        spans = self.cli("spans").lines()
        spans = [one for one in spans if session in (None, one["session_id"])]
        records = [record["usage"] for span in spans for record in span.get("usage", ())]
        return {"requests": len(records)} | {
            name: sum(one.get(f"{name}_tokens", 0) for one in records)
            for name in self.truth["files"]["total"]
            if name not in ("requests", "cache_write_1h")
        }

    def expected(self, part="total", of="files"):
        return {k: v for k, v in self.truth[of][part].items() if k != "cache_write_1h"}


@pytest.fixture
def claude(home, cli, ledger):
    return Machine("claude-code", home, cli)


@pytest.fixture
def codex(home, cli, ledger):
    return Machine("codex", home, cli)


@pytest.fixture(params=["claude", "codex"])
def machine(request):
    return request.getfixturevalue(request.param)
