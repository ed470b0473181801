"""The bubblewrap sandbox: no network, no host processes, and an allow-list of files."""

import shutil
import subprocess
from contextlib import AbstractContextManager
from functools import cache

from evalxrl.core.errors import UnavailableError
from evalxrl.harness.sandboxes.base import ENVIRONMENT, SCRATCH, WORKSPACE, Job, Running, Stream
from evalxrl.harness.sandboxes.mounts import LAUNCHERS, file_tool_mounts, python_mounts
from evalxrl.harness.sandboxes.watchdog import watch

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"),
    *("--hostname", "sandbox", "--die-with-parent", "--new-session"),
    # Otherwise process 1 is a copy of bwrap, with the host's paths on its command line.
    "--as-pid-1",
    # Run by root, a job would own the kernel's settings under a writable /proc.
    *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--remount-ro", "/dev"),
)

MISSING = (
    "bubblewrap is not installed. On Debian or Ubuntu: `sudo apt install bubblewrap`; on Fedora: "
    "`sudo dnf install bubblewrap`. It needs Linux: elsewhere, use `--sandbox docker` or WSL 2."
)
BLOCKED = (
    "bubblewrap is installed but cannot make a sandbox ({error}). On Ubuntu 24.04, enable the "
    "AppArmor profile bwrap-userns-restrict (see docs/trials.md). In a container, allow user "
    "namespaces. Otherwise check that the sysctl user.max_user_namespaces is above 0."
)


class Bubblewrap:
    name = "bubblewrap"
    isolates = True

    def require(self) -> None:
        if error := _probe(_program()):
            raise UnavailableError(BLOCKED.format(error=error))

    def launch(
        self, job: Job, stdin: Stream, stdout: Stream, stderr: Stream
    ) -> AbstractContextManager[Running]:
        variables = ENVIRONMENT | {"PATH": f"{LAUNCHERS}:/bin", "HOME": "/tmp"}
        command = [
            *(_program(), *ISOLATION),
            *(python_mounts(job.libraries) if job.tools == "python" else file_tool_mounts()),
            *("--ro-bind" if job.read_only else "--bind", str(job.home / WORKSPACE), "/workspace"),
            *("--bind", str(job.home / SCRATCH), "/tmp", "--remount-ro", "/"),
            *(word for pair in variables.items() for word in ("--setenv", *pair)),
            *("--chdir", "/workspace", "--", "/bin/bash", "-c", _limiter(job), "bash"),
            *job.command,
        ]
        # With --clearenv the launcher's keys would still be in the environment of bwrap itself.
        return watch(command, {}, job, stdin, stdout, stderr)


def _program() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise UnavailableError(MISSING)


@cache
def _probe(program: str) -> str:
    """What stops the smallest sandbox from running, if anything does."""
    command = [program, *ISOLATION, *file_tool_mounts(), "/bin/true"]
    result = subprocess.run(
        command, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if not result.returncode:
        return ""
    return result.stderr.strip() or f"exit status {result.returncode}"


def _limiter(job: Job) -> str:
    """Backstops against what could happen between two looks of the watchdog.

    This shell stays as process 1, which ignores signals, so that the command gets them as usual.
    """
    address_space, file_size = 2 * job.limits.memory // 1024, job.limits.disk // 1024
    return f'ulimit -c 0 -v {address_space} -f {file_size} -u 4096 2>/dev/null; "$@"; exit'
