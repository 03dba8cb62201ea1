import json
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import BIN


class Harness:
    """Puts a stand-in on a PATH that holds no real harness, and sees what it left behind."""

    def __init__(self, programs):
        self.programs = programs

    def plays(self, program, *steps):
        path = self.programs / program
        stand_in = shlex.join([sys.executable, str(Path(__file__).parent / "rig" / "stand_in.py")])
        path.write_text(f'#!/bin/sh\nexec {stand_in} "$0" "$@"\n')
        path.chmod(0o755)
        Path(f"{path}.steps").write_text(json.dumps(steps))

    def heard(self):
        return json.loads(Path("heard.json").read_text())

    def pids(self):
        pids = Path("pids")
        return [int(word) for word in pids.read_text().split()] if pids.exists() else []

    def living(self):
        found = []
        for pid in self.pids():
            with suppress(psutil.NoSuchProcess):
                if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def harness(tmp_path, monkeypatch, home):
    programs, project = tmp_path / "programs", tmp_path / "project"
    programs.mkdir()
    project.mkdir()
    for name in ("sh", "sleep"):
        (programs / name).symlink_to(f"/bin/{name}")
    monkeypatch.setenv("PATH", os.pathsep.join([str(programs), str(BIN)]))
    monkeypatch.chdir(project)
    made = Harness(programs)
    yield made
    for process in made.living():
        process.kill()
