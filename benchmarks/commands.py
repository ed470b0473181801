"""Each command from a fresh process, at its usual size and at ten times that.

    python benchmarks/commands.py [ZOO] [--times 1 10]

Without ZOO, on the built-in worlds and a hand-written CartPole policy. With it, on real agents: ZOO
holds `trpo-Hopper-v3` and `ppo-Swimmer-v3` from rl-trained-agents, which need MuJoCo.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from _timing import EVALXRL

SOURCE = "datacenter/crossed-fans"
CARTPOLE = """
act = lambda o: int(0.05 * o[0] + 0.15 * o[1] + o[2] + 0.3 * o[3] > 0)
other = lambda o: int(o[2] > 0)
"""


def timed(label, command, text=""):
    """Prints the seconds that it took, and returns the output."""
    started = time.perf_counter()
    done = subprocess.run(
        [*EVALXRL, *shlex.split(command)], input=text, capture_output=True, text=True
    )
    seconds = time.perf_counter() - started
    finds_a_fault = command.startswith(("diagnose", "audit", "compare"))
    if done.returncode > finds_a_fault:
        sys.exit(f"{command}: {done.stdout}{done.stderr}")
    print(f"{label:56} {seconds:7.2f} s", flush=True)
    return done.stdout.strip()


def diagnosis(env, policy, other, times):
    agent, episodes = f"--env {env} {policy}", 20 * times
    timed(f"audit, {200_000 * times:,} steps", f"audit --env {env} --steps {200_000 * times}")
    timed(f"diagnose, {60_000 * times:,} steps", f"diagnose {agent} --steps {60_000 * times}")
    timed(f"explain, {8 * times} episodes", f"explain shapley {agent} --set episodes={8 * times}")
    timed(f"compare, {episodes} episodes", f"compare {agent} {other} --episodes {episodes} --out c")
    timed("replay of that", f"replay {next(Path('c').glob('*-return-change.json'))}")


def frozen_trial(instance, repairs):
    handle = timed(f"trial start {instance}", f"trial start {instance} --arm shapley")
    timed("trial task", f"trial task {handle}")
    timed("trial explain", f"trial explain {handle} shapley")
    timed("trial submit", f"trial submit {handle} --repairs -", repairs)
    timed("certify", f"certify {instance}")


def study(instance, times):
    """Judging again starts from an empty cache, as it does for somebody else's study."""
    Path("entries").mkdir()
    settings = f'malfunctions = ["{instance}"]\narms = ["none", "shapley"]\nrepeats = {times}\n'
    Path("entries/small-v1.toml").write_text(settings)
    entry = "entries/small-v1/search"
    timed(f"run, {2 * times} trials", f"run entries/small-v1.toml --out {entry}")
    timed("report on them", f"report {entry}")
    shutil.rmtree("home/cache")
    timed("rescore them", f"rescore {entry}")
    timed("leaderboard, with them judged", "leaderboard entries")


def source_trial():
    handle = timed(f"trial start {SOURCE}", f"trial start {SOURCE} --arm shapley")
    timed("mcp, start to end", f"mcp {handle}")
    timed("trial status", f"trial status {handle}")
    timed("trial explain", f"trial explain {handle} shapley")
    timed("trial shell", f"trial shell {handle}", "echo '# An edit.' >> project/train.py")
    for tool in ("check", "evaluate", "submit"):
        timed(f"trial {tool} of an edit", f"trial {tool} {handle}")


class InstantModel(BaseHTTPRequestHandler):
    """It answers at once, which leaves the time that `probe` itself takes."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": "1"}
        reply = {"id": "c", "object": "chat.completion", "created": 1, "model": "instant"}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
        reply["usage"] = {"prompt_tokens": 10_000, "completion_tokens": 1, "total_tokens": 10_001}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def probe(times):
    with ThreadingHTTPServer(("127.0.0.1", 0), InstantModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["COMPATIBLE_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
        asked = f"--malfunctions treasure-grid/myopia --repeats {4 * times} --out probed"
        timed(f"probe, {4 * times} variants", f"probe --coder compatible:instant {asked}")
        server.shutdown()


def on_ours(times):
    if times == 1:
        for command in ("--help", "list malfunctions", "doctor", "certify"):
            timed(command, command)
        frozen_trial("datacenter/frozen-1", "mask fan_a wind_m_s")
        source_trial()
    timed(f"train, {106_496 * times:,} steps", f"train cartpole --steps {106_496 * times}")
    design = f"--malfunctions 24 --repeats 6 --sizes 0.3 --studies {200 * times}"
    timed(f"power, {200 * times:,} studies", f"power {design}")
    timed(f"run --dry-run, {6 * times} repeats", f"run paper --dry-run --repeats {6 * times}")
    probe(times)
    study("datacenter/frozen-1", times)
    Path("agent.py").write_text(CARTPOLE)
    diagnosis("CartPole-v1", "--policy agent.py:act", "--other-policy agent.py:other", times)


def on_real_agents(zoo, times):
    def policy(name):
        weights, normalizer = (next((zoo / name).glob(each)) for each in ("*.zip", "*.pkl"))
        return shlex.join(["--policy", str(weights), "--normalizer", str(normalizer)])

    def plant(name, episodes):
        agent = f"--env Swimmer-v4 {policy('ppo-Swimmer-v3')} --horizon 150 --episodes {episodes}"
        timed(f"plant, {episodes} episodes", f"plant {agent} --name {name} --out {zoo_worlds}")

    dearer = """--other-env-kwargs '{"ctrl_cost_weight": 0.1}'"""
    diagnosis("Hopper-v4", policy("trpo-Hopper-v3"), dearer, times)
    os.environ["EVALXRL_WORLDS"] = str(zoo_worlds := Path("../worlds").resolve())
    plant(name := "swimmer" + f"-{times}" * (times > 1), 32 * times)
    frozen_trial(f"{name}/frozen-1", "offset action_0 0.1")
    if not (zoo_worlds / "swimmer").exists():
        plant("swimmer", 32)
    study("swimmer/frozen-1", times)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("zoo", nargs="?", type=lambda name: Path(name).resolve())
parser.add_argument("--times", nargs="+", type=int, default=[1, 10])
options = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    for times in options.times:
        print(f"{times} times the usual size")
        (folder := Path(scratch, str(times))).mkdir()
        os.environ["EVALXRL_HOME"] = str(folder / "home")
        with chdir(folder):
            on_real_agents(options.zoo, times) if options.zoo else on_ours(times)
