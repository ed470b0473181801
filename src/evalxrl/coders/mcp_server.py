"""A trial's tools for an outside coding agent, by the Model Context Protocol."""

import asyncio
import os
import sys
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from evalxrl.coders.cancelling import MainThread
from evalxrl.coders.tools import Toolbox, shown
from evalxrl.core.errors import InputError
from evalxrl.core.language import MODEL_VARIABLE
from evalxrl.harness.records import HarnessError, ToolResult
from evalxrl.harness.trial import Trial
from evalxrl.llm.errors import ProviderError
from evalxrl.worlds.catalogue import PRIVATE_FOLDERS, WORLD_FOLDERS

# Clients cut or hide long instructions, so the task itself is a prompt and a file.
INSTRUCTIONS = (
    "These tools repair one reinforcement-learning project. Read the task first: it is this "
    "server's prompt `task`, and the file TASK.md in the workspace. Call `submit` when done."
)
PROMPT = types.Prompt(name="task", description="The task, its rules and its budgets.")
PROGRESS_SECONDS = 2
FOLDER_VARIABLES = (
    "EVALXRL_HOME",
    WORLD_FOLDERS,
    PRIVATE_FOLDERS,
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
)
PLAIN_VARIABLES = ("DOCKER_HOST", MODEL_VARIABLE, "CUDA_VISIBLE_DEVICES", "HF_HOME", "HF_HUB_CACHE")


def client_configuration(trial: Trial) -> dict[str, Any]:
    """A client starts a server in a folder of its own choice, with almost no environment."""
    environment = {
        name: os.pathsep.join(str(Path(each).resolve()) for each in value.split(os.pathsep) if each)
        for name in FOLDER_VARIABLES
        if (value := os.environ.get(name))
    }
    environment |= {name: os.environ[name] for name in PLAIN_VARIABLES if os.environ.get(name)}
    arguments = ["-m", "evalxrl", "mcp", trial.handle]
    server = {"command": sys.executable, "args": arguments, "env": environment}
    return {"mcpServers": {"evalxrl": server}}


def build_server(trial: Trial, main_thread: MainThread) -> Server:
    """The low-level server, since the tools' definitions must be the ones that a model is sent."""
    toolbox = Toolbox(trial)

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema)
                for tool in toolbox.tools.values()
            ]
        )

    async def call_tool(
        context: ServerRequestContext, request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        progress = asyncio.create_task(_report_progress(context))
        try:
            result = await main_thread.run(partial(toolbox.call, request.name, request.arguments))
        except (HarnessError, InputError, ProviderError):
            # Their words are for whoever runs the study, and may name the malfunction.
            result = ToolResult(ok=False, text="The harness failed, and nothing was spent.")
        finally:
            progress.cancel()
        images = [types.ImageContent(data=data, mime_type="image/png") for data in result.images]
        content: list[Any] = [types.TextContent(text=shown(result)), *images]
        return types.CallToolResult(content=content, is_error=not result.ok)

    async def list_prompts(*_: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[PROMPT])

    async def get_prompt(_: Any, request: types.GetPromptRequestParams) -> types.GetPromptResult:
        if request.name != PROMPT.name:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is {PROMPT.name!r}.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=trial.task()))
        return types.GetPromptResult(messages=[message])

    return Server(
        "evalxrl",
        version=version("evalxrl"),
        instructions=trial.task() if trial.spec.access == "frozen" else INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


async def _report_progress(context: ServerRequestContext) -> None:
    """In seconds, since no total is known. Many clients give up on a call that stays silent."""
    for seconds in count(PROGRESS_SECONDS, PROGRESS_SECONDS):
        await asyncio.sleep(PROGRESS_SECONDS)
        await context.session.report_progress(seconds, message=f"Running for {seconds} s.")


def serve(trial: Trial) -> None:
    """Over standard input and output, until the client hangs up."""
    server = build_server(trial, main_thread := MainThread())

    async def run() -> None:
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    main_thread.serve(run)
