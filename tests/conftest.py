import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from hypothesis import settings

# Set before NumPy and PyTorch load: test workers already fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

PACKAGES = {"bwrap": "bubblewrap", "chromium": "chromium"}
MISSING = "MISSING SYSTEM PACKAGE"


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(program): skipped without it, and failed in CI")
    if not hasattr(config, "workerinput"):  # Workers inherit the home, and so share its cache.
        home = tempfile.TemporaryDirectory(prefix="evalxrl-tests-", ignore_cleanup_errors=True)
        os.environ["EVALXRL_HOME"] = home.name
        config.add_cleanup(home.cleanup)


def require(program):
    if shutil.which(program) is None:
        message = f"{MISSING}: install {PACKAGES.get(program, program)}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        require(*mark.args)


def pytest_terminal_summary(terminalreporter):
    reasons = [str(report.longrepr[2]) for report in terminalreporter.stats.get("skipped", [])]
    for reason in sorted({reason for reason in reasons if MISSING in reason}):
        line = f"{reasons.count(reason)} TESTS NOT RUN. {reason.removeprefix('Skipped: ')}"
        terminalreporter.write_sep("!", line, red=True, bold=True)


@pytest.fixture(
    params=[
        ("inventory/frozen-1", "rows"),
        pytest.param(("helpdesk/frozen-1", "prompts"), marks=pytest.mark.long),
    ],
    ids=["rl", "language"],
)
def frozen_case(request, monkeypatch):
    """An instance of each kind of frozen world, and its baseline arm."""
    if request.param[1] == "prompts":
        pytest.importorskip("nnsight", reason="needs the lm extra")
        monkeypatch.setenv("EVALXRL_LM_MODEL", "distilbert/distilgpt2")
    return request.param


@pytest.fixture(scope="session")
def cli():
    def run(*args, **options):
        command = [sys.executable, "-m", "evalxrl", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="module")
def browser():
    # Not kept for the whole run: Playwright's event loop would block tests that start their own.
    require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()
