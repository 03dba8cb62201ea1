"""For Codex's rig to host: plays the scenario that its argument names, and prints the results."""

import json
import os
import signal
import subprocess
import sys
import time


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


def ctrl_c():
    command = ["hookledger", "run", "--adapter", "codex", "--json", "Do it."]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    while process.poll() is None and not os.path.exists("started"):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    return json.loads(process.communicate(timeout=90)[0]) | {"status": process.returncode}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
