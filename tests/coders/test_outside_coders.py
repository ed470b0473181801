"""A coding agent over MCP, and a person at the prompt."""

import base64
import json
import os
import pty
import re
import subprocess
import sys
from types import SimpleNamespace

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

from evalxrl.coders.mcp_server import client_configuration
from evalxrl.coders.tools import TOOLS

pytestmark = pytest.mark.needs("bwrap")

MALFUNCTION = "fragile-floor/watched-penalty"
REPAIR = "sed -i s/seen_violation/violation/"
EVALXRL = [sys.executable, "-m", "evalxrl"]


@pytest.fixture
def configured(cli):
    """The server as a client is told to start it, from a relative EVALXRL_HOME."""

    def configured(trial):
        parent, name = os.path.split(os.environ["EVALXRL_HOME"])
        environment = {**os.environ, "EVALXRL_HOME": name}
        printed = cli("mcp", trial.handle, "--config", cwd=parent, env=environment).stdout
        server = StdioServerParameters(**json.loads(printed)["mcpServers"]["evalxrl"])
        server.env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")  # The source under test.
        return server

    return configured


def test_an_mcp_server_is_told_where_private_malfunctions_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALXRL_MALFUNCTIONS", "private")
    server = client_configuration(SimpleNamespace(handle="0" * 16))["mcpServers"]["evalxrl"]
    assert server["env"]["EVALXRL_MALFUNCTIONS"] == str(tmp_path.resolve() / "private")


def test_a_long_mcp_call_reports_progress_and_stops_when_cancelled(start, configured):
    trial, reported = start(MALFUNCTION), []

    async def work():
        async with Client(configured(trial)) as client:
            with pytest.raises(MCPError, match="only prompt"):
                await client.get_prompt("another")
            async with anyio.create_task_group() as calls:

                async def progress(seconds, *_):
                    reported.append(seconds)
                    if len(reported) == 1:
                        calls.start_soon(client.call_tool, "shell", {"command": "touch queued"})
                    else:
                        calls.cancel_scope.cancel()

                command = {"command": "sleep 40; touch finished"}
                await client.call_tool("shell", command, progress_callback=progress)
            return await client.call_tool("shell", {"command": "ls"})

    listed = anyio.run(work).content[0].text
    assert reported == [2, 4]
    assert "project" in listed and "finished" not in listed and "queued" not in listed
    assert [(call.exit_code, call.charged) for call in trial.ledger()] == [(130, True), (0, True)]


def test_a_real_mcp_client_repairs_over_stdio(start, configured):
    trial = start(MALFUNCTION, arm="highlights", images=True)

    async def work():
        async with Client(configured(trial)) as client:
            tools = (await client.list_tools()).tools
            task = (await client.get_prompt("task")).messages[0].content.text
            calls = [
                ("shell", {"comand": "ls"}),
                ("explain", {"method": "highlights"}),
                ("shell", {"command": f"cat; {REPAIR} project/reward.py"}),
                ("submit", {}),
                ("shell", {"command": "ls"}),
            ]
            return tools, task, [await client.call_tool(*call) for call in calls]

    tools, task, results = anyio.run(work)
    offered = [(tool.name, tool.description, tool.input_schema) for tool in tools]
    assert offered == [(tool.name, tool.description, tool.schema) for tool in TOOLS["open"]]
    assert task == trial.task()
    assert [result.is_error for result in results] == [True, False, False, False, True]
    assert base64.b64decode(results[1].content[1].data).startswith(b"\x89PNG")
    assert "watched-penalty" not in str([tools, task, results])
    assert (trial.verdict().score, trial.status().left["shell"]) == (1, 39)


def test_a_person_edits_evaluates_and_submits_at_the_prompt(start):
    trial = start(MALFUNCTION)
    lines = ["cd ../..", "cd project", "pwd", "explain", "edit reward.py", "evaluate"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, "\n".join([*lines, "submit", "n", "submit", "y", ""]).encode())
    done = subprocess.run(
        [*EVALXRL, "trial", "shell", trial.handle],
        stdin=terminal,
        capture_output=True,
        text=True,
        env={**os.environ, "VISUAL": REPAIR},
        timeout=120,
    )
    os.close(keyboard)
    os.close(terminal)
    for said in ("no folder '../..'", "/workspace/project", "Your methods: none", "Score: 1.000"):
        assert said in done.stdout, done.stderr
    assert [call.tool for call in trial.ledger()] == [*["shell"] * 3, "evaluate", "submit"]


def test_an_interrupted_call_is_still_charged(start, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    trial = start(MALFUNCTION)
    monkeypatch.setattr("evalxrl.harness.tools.run_shell", interrupt)
    with pytest.raises(KeyboardInterrupt):
        trial.shell("sleep 100")
    assert trial.status().left["shell"] == 39


def test_an_mcp_client_repairs_a_frozen_agent(start, configured, frozen_case):
    trial = start(frozen_case[0])
    repairs = "".join(fault.line for fault in trial.variant().faults)

    async def work():
        async with Client(configured(trial)) as client:
            assert re.search("override (ACTION|QUEUE) when", client.instructions)
            await client.call_tool("submit", {"repairs": repairs})
            return {tool.name for tool in (await client.list_tools()).tools}

    assert anyio.run(work) <= {"explain", "submit"}
    assert trial.submit().score == 1
