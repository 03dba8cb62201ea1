"""`hookledger web`: its address, its browser, and its end."""

import socket
import stat
import subprocess
import sys
import time

import pytest
from support import BIN


def run_web(*arguments):
    argv = [BIN / "hookledger", "web", "--no-open", *map(str, arguments)]
    return subprocess.run(argv, capture_output=True, text=True, timeout=60)


def test_the_address_outlives_a_restart(web, start_web, ledger):
    web.ask("now")
    web.stop()
    assert web.process.returncode == 0
    again = start_web("--no-open")
    assert again.url == web.url
    assert again.url.startswith("http://127.0.0.1:")
    for kept in ledger.plugin_dir("dashboard").iterdir():
        assert stat.S_IMODE(kept.stat().st_mode) == 0o600


def test_a_new_token_ends_the_old_addresses(web, start_web):
    web.stop()
    again = start_web("--no-open", "--new-token")
    assert again.port == web.port
    assert again.client.get(web.url).status_code == 403
    assert again.client.get(again.url).status_code == 200


def test_a_taken_port_is_passed_over_for_once_unless_it_was_asked_for(web, start_web):
    web.stop()
    with socket.create_server(("127.0.0.1", web.port)):
        refused = run_web("--port", web.port)
        stopgap = start_web("--no-open")
    assert refused.returncode == 1 and f"port {web.port} cannot be used" in refused.stderr
    assert stopgap.port != web.port
    assert "bookmarks" in stopgap.stop()
    assert start_web("--no-open").url == web.url


def test_a_second_web_names_the_first(web):
    second = run_web()
    assert second.returncode == 0 and web.url in second.stdout
    refused = run_web("--new-token")
    assert refused.returncode == 2 and f"running on port {web.port}" in refused.stderr


def test_a_damaged_address_file_is_made_anew(ledger, start_web):
    (ledger.plugin_dir("dashboard") / "address").write_bytes(b"\xff\xfe 80 short")
    web = start_web("--no-open", "--port", 0)
    assert len(web.token) == 32 and web.ask("now")["sessions"] == []


def test_the_browser_is_given_an_address_that_works_once(ledger, start_web, tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > {opened}.new && mv {opened}.new {opened}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    web = start_web("--port", 0)
    deadline = time.monotonic() + 30
    while not opened.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    given = opened.read_text()
    assert given.startswith(web.origin) and web.token not in given
    assert web.client.get(given, follow_redirects=True).url == web.url
    assert web.client.get(given).status_code == 403


def test_the_demo_needs_no_ledger_and_leaves_nothing(start_web, home, tmp_path, monkeypatch, cli):
    expected = cli("demo", "--json").json()["report"]
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    web = start_web("--no-open", "--demo")
    assert web.ask("now")["is_demo"]
    assert web.ask("overview")["totals"] == expected
    assert list(tmp_path.iterdir())
    web.stop()
    assert list(tmp_path.iterdir()) == list(home.iterdir()) == []


def test_with_no_ledger_it_says_what_to_do(cli):
    refused = cli("web", "--no-open", check=False)
    assert refused.code == 1 and "hookledger init" in refused.err and "--demo" in refused.err


@pytest.mark.parametrize("port", ["-1", "65536", "http", ""])
def test_a_port_must_be_one(cli, ledger, port):
    refused = cli("web", f"--port={port}", check=False)
    assert refused.code == 2 and "0 to 65535" in refused.err


def test_other_commands_do_not_load_the_server():
    code = (
        "import sys; from hookledger.cli.main import main; main(['web', '--help']);"
        "sys.exit(any(name in sys.modules for name in ('starlette', 'uvicorn')))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0 and "--no-open" in done.stdout
