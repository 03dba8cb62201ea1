"""Builds every distribution's wheel into a folder. None of them needs the checkout afterwards."""

import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
SIBLING = re.compile(r" @ \{root:uri\}/([\w/]+)")


def main(destination: str) -> None:
    manifest = (REPO / "pyproject.toml").read_text()
    siblings = sorted({REPO / folder for folder in SIBLING.findall(manifest)})
    pin = f"=={tomllib.loads(manifest)['project']['version']}"
    # The install names every wheel in the folder, so one of an earlier version must not stay.
    for earlier in Path(destination).glob("hookledger*.whl"):
        earlier.unlink()
    with tempfile.TemporaryDirectory() as root:
        Path(root, "pyproject.toml").write_text(SIBLING.sub(pin, manifest))
        for name in ("README.md", "LICENSE"):
            shutil.copy(REPO / name, root)
        wheel = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", destination]
        subprocess.run([*wheel, root, *siblings], check=True)


if __name__ == "__main__":
    main(sys.argv[1])
