"""How an MCP client starts a trial's server. No coder sees this, so no fingerprint covers it."""

import os
import sys
from pathlib import Path
from typing import Any

from evalxrl.core.language import MODEL_VARIABLE
from evalxrl.harness.trial import Trial
from evalxrl.worlds.catalogue import PRIVATE_FOLDERS, WORLD_FOLDERS

FOLDER_VARIABLES = (
    "EVALXRL_HOME",
    WORLD_FOLDERS,
    PRIVATE_FOLDERS,
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
)
PLAIN_VARIABLES = (
    "DOCKER_HOST",
    MODEL_VARIABLE,
    "CUDA_VISIBLE_DEVICES",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_HUB_OFFLINE",
    "OMP_NUM_THREADS",
)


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
