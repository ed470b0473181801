"""The language-model world on its test model: a fresh instance, each method's call, and judging.

The aims, on two cores, are 120 s for an instance after the first, and 15 s for a call or judging.
Each runs in a fresh process, so its time includes importing PyTorch and loading the model. It uses
EVALXRL_HOME if that is set, and instance numbers may be given as arguments.
"""

import os
import re
import subprocess
import sys
import tempfile
import time

from evalxrl.core.language import MODEL_VARIABLE
from evalxrl.methods.registry import language_dossiers
from evalxrl.worlds.catalogue import get_malfunction

scratch = tempfile.TemporaryDirectory()
os.environ.setdefault("EVALXRL_HOME", scratch.name)
os.environ.setdefault(MODEL_VARIABLE, "distilbert/distilgpt2")
NAMES = [f"helpdesk/frozen-{number}" for number in sys.argv[1:] or (1, 2, 3)]
COMMON_WORDS = ("my", "the", "our", "with", "about", "in", "via", "help", "please", "need")


def timed(label, *words, **options):
    command, started, before = [sys.executable, "-m", "evalxrl", "trial"], time.time(), os.times()
    done = subprocess.run([*command, *words], capture_output=True, text=True, check=True, **options)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    if label:
        print(f"{label:42} {time.time() - started:6.1f} s, {cpu:6.1f} s of CPU", flush=True)
    return done.stdout.strip()


def judge(label, handle, repairs):
    timed(f"judging {label}", "submit", handle, "--repairs", "-", input=repairs)


for name in NAMES:
    handle = timed(f"making {name}", "start", name)
faults = get_malfunction(name).instance.faults
judge("half of the reference repairs", handle, "".join(fault.line for fault in faults[::2]))
masks = "".join(f"mask {word}\n" for word in COMMON_WORDS)
judge("ten broad masks", timed("", "start", name), masks)
for method in ("prompts", *language_dossiers()):
    handle = timed("", "start", name, "--arm", method)
    text = timed(f"calling {method}", "explain", handle, method)
    if method == "sparse-autoencoder":
        directions = re.findall(r"\bd[0-9a-f]{6}\b", text)[:10]
        judge("ten ablations", handle, "".join(f"ablate {each}\n" for each in directions))
