"""For Codex's rig to host: plays the scenario that its argument names, and prints the results."""

import json
import os
import subprocess
import sys


def run(prompt, *arguments, env=None):
    command = ["hookledger", "run", "--adapter", "codex", "--json", "--", prompt, "--", *arguments]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, timeout=90)
    return json.loads(done.stdout) | {"status": done.returncode}


def resume():
    first = run("--version $(touch expanded)")
    return [first, run("review", "resume", first["harness_session"])]


def once():
    return run("Do it.")


def missing_key():
    return run("Do it.", env=os.environ | {"MOCK_API_KEY": ""})


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
