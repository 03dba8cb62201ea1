"""Each command, in a Python that has none of the heavy dependencies."""

import subprocess
import sys

import pytest

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["duckdb", "grpc", "opentelemetry", "pyarrow", "requests"]))
from hookledger.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def run(*arguments):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("extra", ["otlp", "parquet", "fleet"])
def test_a_missing_extra_is_one_line_with_the_install_command(ledger, receiver, tmp_path, extra):
    commands = {
        "otlp": ("export", "otlp", "--endpoint", receiver.url),
        "parquet": ("export", "parquet", tmp_path),
        "fleet": ("fleet", tmp_path),
    }
    done = run(*commands[extra])
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"pip install '.[{extra}]'" in done.stderr


def test_csv_needs_no_extra(ledger, replay):
    replay(ledger, "claude-code/basic")
    assert ",Bash," in run("export", "csv", "-").stdout
