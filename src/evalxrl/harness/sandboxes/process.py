"""Plain subprocesses: the same limits and no isolation. Only for this package's own coders."""

import os
import shlex
import shutil
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from evalxrl.harness.sandboxes.base import ENVIRONMENT, SCRATCH, Job, Running, Stream
from evalxrl.harness.sandboxes.toolbox import tool_links
from evalxrl.harness.sandboxes.watchdog import watch

INHERITED = (
    *("DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONUSERBASE", "SYSTEMROOT"),
    *("CUDA_VISIBLE_DEVICES", "HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"),
)
"""What Python may need to start, and to find its packages and a model. Keys are never passed on."""


class PlainProcess:
    name = "process"
    isolates = False

    def require(self) -> None:
        """Python is all that it needs."""

    def launch(
        self, job: Job, stdin: Stream, stdout: Stream, stderr: Stream
    ) -> AbstractContextManager[Running]:
        name, *arguments = job.command
        if name == "bash" and (os.name == "nt" or not shutil.which("bash")):
            # The built-in coders send one `python` command at a time, which needs no shell.
            name, *arguments = shlex.split(arguments[-1])
        program = sys.executable if name == "python" else shutil.which(name) or name
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= ENVIRONMENT | {
            "PATH": _path(job),
            "HOME": str(Path.home()),
            "TMPDIR": str(job.home / SCRATCH),
        }
        return watch([program, *arguments], environment, job, stdin, stdout, stderr)


def _path(job: Job) -> str:
    if job.tools == "files":
        return str(tool_links("files"))
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
