"""Traps that the real files lack, or that only older versions set."""

import json

import pytest
from support import capture


def is_reply(row):
    return row.get("type") == "assistant" and row["message"]["model"] != "<synthetic>"


def test_a_later_import_raises_a_partial_count(claude):
    whole = {path: path.read_bytes() for path in claude.home.rglob("*.jsonl")}

    def begun(row):
        if is_reply(row) and row["message"]["usage"]["output_tokens"]:
            row["message"]["stop_reason"], row["message"]["usage"]["output_tokens"] = None, 1
        return row

    claude.rewrite(begun)
    claude.run_import()
    assert not claude.cli("report", "--json").json()["usage"]["complete"]
    for path, data in whole.items():
        path.write_bytes(path.read_bytes() + data)
    said = claude.run_import()
    assert said["requests"] == 0 < said["raised"]
    assert claude.counted() == claude.expected()


@pytest.mark.parametrize("order", ["live import", "import live"])
def test_a_gateway_gives_no_request_id_and_one_message_id(claude, order):
    def through_a_gateway(row):
        if is_reply(row):
            del row["requestId"]
            row["message"]["id"] = "msg_1"
        return row

    claude.rewrite(through_a_gateway)
    for step in order.split():
        claude.run_import() if step == "import" else claude.record_live()
    assert claude.counted() == claude.expected()


def test_a_side_question_repeats_messages_under_new_request_ids(claude):
    claude.record_live()
    claude.run_import()
    for session in ("first", "live"):
        claude.ask_aside(session)
    assert claude.run_import()["files_read"] == 2
    assert claude.counted() == claude.expected()


def test_a_fork_tells_of_a_live_session_whose_own_file_is_deleted(claude):
    claude.record_live()
    claude.file("live").unlink()
    claude.run_import()
    assert claude.counted() == claude.expected()


def test_the_variables_that_move_the_files_are_followed(machine, monkeypatch):
    name, variable = {
        "claude-code": (".claude", "CLAUDE_CONFIG_DIR"),
        "codex": (".codex", "CODEX_HOME"),
    }[machine.adapter]
    monkeypatch.setenv(variable, str((machine.home / name).rename(machine.home / "Ann's [files]")))
    machine.run_import()
    assert machine.counted() == machine.expected()


@pytest.mark.parametrize("order", ["import", "live import", "import live"])
def test_older_rollouts_have_only_running_counts(codex, order):
    codex.rewrite(lambda row: None if row.get("type") == "token_usage_record" else row)
    for step in order.split():
        codex.run_import() if step == "import" else codex.record_live()
    assert codex.counted() == codex.expected()


def test_an_archived_rollout_is_not_read_again(codex):
    codex.run_import()
    path = codex.file("first")
    path.rename(codex.file("archived").with_name(path.name))
    assert codex.run_import()["files_read"] == 0


def test_a_damaged_compressed_rollout_is_named_until_it_is_mended(codex, cli):
    path = codex.file("compressed")
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    for _ in range(2):
        result = cli("import", check=False)
        assert result.code == 1 and path.name in result.err
    assert codex.counted()["requests"] == codex.expected()["requests"] - 1
    path.write_bytes(whole)
    codex.run_import()
    assert codex.counted() == codex.expected()


def test_the_plans_limits_come_with_the_time_of_their_reading(codex, cli):
    codex.file("compressed").unlink()
    rows = map(json.loads, codex.file("archived").read_text().splitlines())
    *_, last = (row for row in rows if row["payload"].get("rate_limits"))
    codex.run_import()
    seen = {
        row["payload"]["name"]: (row["payload"]["used_percent"], row["time"]["at"])
        for row in cli("events").lines()
        if row["type"] == "limit.observed"
    }
    limits = last["payload"]["rate_limits"]
    assert seen["five_hour"] == (limits["primary"]["used_percent"], last["timestamp"])
    assert seen["seven_day"][0] == limits["secondary"]["used_percent"]


def test_a_long_session_gives_its_latest_limits_though_its_last_rows_have_none(codex, cli):
    path = codex.file("archived")
    rows = map(json.loads, path.read_text().splitlines())
    *_, row = (row for row in rows if row["payload"].get("rate_limits"))
    with path.open("a") as file:
        for step in range(120):
            window = {"used_percent": step, "window_minutes": 300} if step < 60 else None
            row["payload"]["rate_limits"] = {"primary": window}
            row["timestamp"] = f"2026-12-26T12:00:00.{step:03d}Z"
            print(json.dumps(row), file=file)
    codex.run_import()
    seen = (row for row in cli("events").lines() if row["type"] == "limit.observed")
    assert [row["payload"]["used_percent"] for row in seen] == [*range(10, 60)]


def test_a_damaged_cache_costs_only_time(machine, ledger):
    machine.run_import()
    (cache,) = ledger.plugin_dir("history").glob("*.sqlite")
    cache.write_bytes(b"not a database" * 100)
    assert machine.run_import()["requests"] == 0
    assert machine.counted() == machine.expected()


def test_other_sessions_keep_their_figures(machine, cli):
    cli("record", "--adapter", machine.adapter, capture(machine.adapter, "basic"))
    (before,) = cli("sessions", "--json").json()["sessions"]
    machine.run_import()
    assert before in cli("sessions", "--json").json()["sessions"]


def test_a_folder_below_a_repository_is_of_its_project(machine, ledger, tmp_path):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (tmp_path / "shop" / ".git" / "HEAD").write_text("ref: refs/heads/now\n")
    for path in machine.home.rglob("*.jsonl"):
        path.write_text(path.read_text().replace("/home/dev/project", f"{tmp_path}/shop/src"))
    machine.run_import()
    first = ledger.session_id(machine.natives["first"])
    trees = [one.generation for one in ledger.trees() if one.generation.session_id == first]
    assert {one.project.fingerprint for one in trees} == {
        ledger.project_fingerprint(tmp_path / "shop")
    }
    assert "now" not in {one.branch for one in trees}
