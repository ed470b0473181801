"""The docs' links, names and options exist, and their examples do what the pages say."""

import csv
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.main import get_command

from evalxrl.cli.main import build_app

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = [name for name in PAGES if name != "CHANGELOG.md"]  # That names what was removed, too.
POLICIES = os.environ.get("EVALXRL_TEST_POLICIES")
MARKED = re.compile(r"# needs (a key|Docker|root|an agent|a model)")
SERVERS = "evalxrl play", "evalxrl trial open", "evalxrl run --coder external:people"
RUN_ELSEWHERE = ("make ", "git clone", "pip install", "python benchmarks/", *SERVERS)
"""By CI, by `test_installs.py`, by `make benchmarks` and by the playground's tests."""
OTHER_PROGRAMS_OPTIONS = {"--userns", "--dist", "--nthreads"}
FILES = {
    "mine.toml": 'malfunctions = "ramp-meter/speed-only"\narms = "none,oracle"\nrepeats = 1\n',
    "scores.csv": "malfunction,family,arm,repeat,raw\nw/m,reward,none,0,0\nw/m,reward,oracle,0,1\n",
    "agent.py": "def act(observation):\n    return int(observation[2] > 0)\n",
    "simulator.py": "import gymnasium\nmake = lambda: gymnasium.make('MountainCar-v0')\n",
}
"""What the examples suppose that the reader has."""


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    """Without the listings of files, which the tests of methods and of extending.md install."""
    found = re.findall(r"(`:\n\n)?```(\w*)\n(.*?)```", text_of(page), re.S)
    return [code for listing, kind, code in found if kind == language and not listing]


def commands(page):
    runnable = [block for block in blocks(page, "sh") if not MARKED.search(block)]
    lines = "".join(runnable).replace("\\\n", "").splitlines()
    return [line for line in lines if line and not line.startswith(RUN_ELSEWHERE)]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text_of(page))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


@pytest.mark.parametrize("page", MANUAL)
def test_dotted_names_exist(page):
    names = re.findall(r"(?<![\w/.-])evalxrl(?:\.\w+)+", text_of(page))
    for module, members in re.findall(r"from (evalxrl[\w.]*) import ([\w, ]+)", text_of(page)):
        names += [f"{module}.{member.split()[0]}" for member in members.split(",")]
    for name in names:
        pkgutil.resolve_name(name)


def options_of(command):
    """Its own, and those of all its subcommands."""
    own = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", MANUAL)
def test_options_exist(page):
    def named_in(text):
        return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))

    root = get_command(build_app())
    prose = re.sub(r"(pip|ruff|pytest|apt) [^`\n]*", "", text_of(page))
    assert named_in(prose) - options_of(root) - OTHER_PROGRAMS_OPTIONS == set()
    for verb, rest in re.findall(r"(?:^|`|\$\()evalxrl ([a-z]+)([^`\n#]*)", text_of(page), re.M):
        assert named_in(rest.partition(" -- ")[0]) <= options_of(root.commands[verb]), verb + rest


@pytest.fixture
def run(tmp_path):
    """Runs a program in a reader's folder, and returns what it printed."""
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    shutil.copytree(ROOT / "results", tmp_path / "results")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*words, statuses=(0,), **variables):
        environment = os.environ | {"PATH": path, "COLUMNS": "200"} | variables
        options = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL}
        done = subprocess.run(words, **options, capture_output=True, encoding="utf-8")
        assert done.returncode in statuses and "Traceback" not in done.stderr, (words, done.stderr)
        return done.stdout

    return run


# Python snippets. A `print` whose comment is no sentence shows its output, up to any "…".

BEFORE = {
    "audit.md": """
import gymnasium

class Lake(gymnasium.Wrapper):
    def step(self, action):
        *rest, info = self.env.step(action)
        return *rest, {**info, "is_success": rest[1] > 0}

my_env = Lake(gymnasium.make("FrozenLake-v1"))
"""
}
AFTER = {
    "audit.md": """
assert round(report.regret.best, 2) == 0.74  # The lake's best chance within its 100 steps.
assert Path('audit/report.html').exists()
""",
    "coders.md": "assert 0 <= attempt.verdict.score <= 1 and attempt.usage.tokens == 0",
    "diagnosis.md": "assert report.mean_return < 20 and report.findings[0].kind",
    "methods.md": "assert report.text and '<iframe' in report._repr_html_()",
    "studies.md": """
assert {score.arm for score in report.scores} == {'none', 'highlights'}
assert {score.repeat for score in report.scores} == {0, 1, 2}
assert Path('runs/mine/report.html').exists() and 'oracle' in Path('report.html').read_text('utf-8')
""",
    "trials.md": "assert printed.getvalue().split()[-1] == '1.0'",
    "worlds.md": """
env.reset(seed=0)
assert {'reward_terms', 'objective'} <= env.step(0)[-1].keys() and many.num_envs == 256
assert site.action_space.low.min() == -1 and site.action_space.high.max() == 1
""",
}
"""What each page says of its snippets, as assertions on their variables."""
SNIPPETS = """
import contextlib, io, sys
from pathlib import Path
with contextlib.redirect_stdout(printed := io.StringIO()):
    for code in sys.argv[1:]:
        exec(code)
print(printed.getvalue())
"""


def cases(examples, quick):
    """extending.md and CONTRIBUTING.md have tests of their own."""
    elsewhere = "extending.md", "CONTRIBUTING.md"
    pages = [page for page in MANUAL if examples(page) and page not in elsewhere]
    sandboxed = dict.fromkeys(("coders.md", "trials.md"), (pytest.mark.needs("bwrap"),))
    return [
        pytest.param(
            page, marks=sandboxed.get(page, ()) + (pytest.mark.long,) * (page not in quick)
        )
        for page in pages
    ]


@pytest.mark.parametrize(
    "page",
    cases(
        lambda page: blocks(page, "python"),
        quick={"audit.md", "methods.md", "trials.md", "worlds.md"},
    ),
)
def test_snippets_do_what_the_page_says(page, run):
    snippets, before, after = blocks(page, "python"), BEFORE.get(page, ""), AFTER.get(page, "")
    printed = run(sys.executable, "-c", SNIPPETS, before, *snippets, after)
    for shown in re.findall(r"^print\(.*\)  # (.*[^.\n])$", "".join(snippets), re.M):
        assert shown.removesuffix("…") in printed


# Commands.


@dataclass
class Outcome:
    page: str
    folder: Path
    printed: dict[str, str]
    """By command."""

    def of(self, part):
        """The output of the first command that contains `part`."""
        return next(text for command, text in self.printed.items() if part in command)

    def table(self, path):
        with (self.folder / path).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def study(self, part):
        """The folder of the report that this command named."""
        return Path(re.search(r"^Report: (.+)", self.of(part), re.M)[1]).parent


def check_readme(outcome):
    assert "Mean return" in outcome.of("diagnose")
    assert (outcome.folder / "evalxrl-diagnosis/report.html").exists()


def check_audit(outcome):
    assert "reward-loop" in outcome.of("repeat-credit")
    assert "reward-loop" not in outcome.of("FrozenLake")
    (page,) = outcome.folder.glob("*/report.html")
    witnesses = [json.loads(path.read_bytes()) for path in page.parent.glob("*.json")]
    assert any("reward-loop" in str(witness) for witness in witnesses)


def check_coders(outcome):
    handles = (outcome.folder / "runs/mine/handles.txt").read_text().split()
    assert len(handles) == 2
    assert outcome.of("--coder external").split() == outcome.of("run runs/mine").split() == handles


def check_diagnosis(outcome):
    assert (outcome.folder / "evalxrl-diagnosis/report.html").exists()
    assert "Replay: evalxrl replay evalxrl-diagnosis/1-" in outcome.of("diagnose")
    assert "holds" in outcome.of("evalxrl replay")


def check_methods(outcome):
    assert "loop" in outcome.of("reward-audit")
    assert "loop" in (outcome.folder / "audit.html").read_text("utf-8")
    assert "2 simulated episodes" in outcome.of("saliency")


def check_results(outcome):
    """Each row of the page's tables: the arm, then its score, as the terminal prints them."""
    _, frozen, language, pilot = text_of(outcome.page).split("\n## ")
    tables = {"results/frozen": frozen, "results/helpdesk": language, "results/pilot": pilot}
    for name, text in tables.items():
        rows = re.findall(r"\| `([\w-]+)`[^|`]* \| ([\d.]+) \|", text)
        printed = re.findall(r"^ +([\w-]+) +\d+ +([\d.]+)", outcome.of(name), re.M)
        assert rows and sorted(rows) == sorted(printed)


def check_studies(outcome):
    default = outcome.table(outcome.study("the default study") / "scores.csv")
    sizes = [len({row[axis] for row in default}) for axis in ("malfunction", "arm", "repeat")]
    assert sizes == [6, 6, 1] and {row["coder"] for row in default} == {"search"}
    assert "2 arms × 5 repeats" in outcome.of("--repeats 5")
    assert all(word in outcome.of("--dry-run") for word in ("trials", "time", "cost", "detectable"))
    mine = outcome.study("--out runs/mine")
    assert all((mine / name).exists() for name in ("study.json", "scores.csv", "report.html"))
    assert len(list(mine.glob("trials/*.json"))) == 2
    assert outcome.of("report runs/mine") == outcome.of("--out runs/mine")
    assert json.loads(outcome.of("--json"))["lift"]["oracle"]["mean"] == 1


def check_trials(outcome):
    assert "watched-penalty" not in outcome.of("trial start") + outcome.of("trial task")
    assert "seen_violation" in outcome.of("cat project/reward.py")
    assert re.search(r"score\W+1\b", outcome.of("trial submit"), re.I)


def check_worlds(outcome):
    assert "datacenter/oscillation" in outcome.of("list malfunctions")
    assert "performance" in outcome.of("evalxrl train").lower()
    assert "ramp-meter/speed-only" in outcome.of("--again")


CHECKS = {
    "README.md": check_readme,
    "audit.md": check_audit,
    "coders.md": check_coders,
    "diagnosis.md": check_diagnosis,
    "methods.md": check_methods,
    "results.md": check_results,
    "studies.md": check_studies,
    "trials.md": check_trials,
    "worlds.md": check_worlds,
}


def write_policy(folder):
    """A policy that needs its normalizer, as a zip and as ONNX."""
    sb3 = pytest.importorskip("stable_baselines3", reason="needs the peers extra")
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    model = sb3.PPO("MlpPolicy", VecNormalize(make_vec_env("MountainCar-v0")), n_steps=64, seed=0)
    model.learn(64).save(folder / "model.zip")
    actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
    torch.onnx.export(actor, (torch.zeros(1, 2),), folder / "export.onnx", dynamo=False)


@pytest.mark.parametrize("page", cases(commands, quick={"methods.md"}))
def test_commands_do_what_the_page_says(page, run, tmp_path):
    if any("model.zip" in line for line in commands(page)):
        write_policy(tmp_path)
    printed, variables = {}, {}
    for line in commands(page):
        assignment = re.fullmatch(r"(\w+)=\$\((.*)\)", line)
        words = shlex.split(command := assignment[2] if assignment else line, comments=True)
        finds_faults = {"audit", "diagnose", "compare", "replay"} & set(words[:2])
        statuses = (0, 1) if finds_faults else (0,)
        output = printed[line] = run("bash", "-c", command, statuses=statuses, **variables)
        if assignment:
            variables[assignment[1]] = output.strip()
        if "--json" in words:
            json.loads(output)
        written = re.findall(r"--(?:out|html|export) (\S+)", command)
        written += re.findall(r"^Report: (.+)", output, re.M)
        assert [name for name in written if not (tmp_path / name).exists()] == []
    if page in CHECKS:
        CHECKS[page](Outcome(page, tmp_path, printed))


@pytest.mark.long
@pytest.mark.skipif(not POLICIES, reason="needs published policies")
def test_the_diagnosis_shown_is_the_one_printed(run, tmp_path):
    folder = Path(POLICIES, "zoo/ppo-MountainCar-v0")
    shutil.copy(folder / "MountainCar-v0.zip", tmp_path / "model.zip")
    shutil.copy(folder / "vecnormalize.pkl", tmp_path)
    printed = run("bash", "-c", commands("diagnosis.md")[0], statuses=(1,))
    for line in blocks("diagnosis.md", "")[0].splitlines():
        assert " ".join(line.split()) in " ".join(printed.split())
