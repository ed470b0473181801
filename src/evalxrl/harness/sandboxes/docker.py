"""The Docker sandbox: a fresh container for each job, with no network.

A container's first process only waits for its standard input to close, so the container goes
however the harness ends. The job runs beside it, so its CPU can still be read when it has ended.
"""

import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from evalxrl.core.errors import UnavailableError
from evalxrl.harness.records import HarnessError
from evalxrl.harness.sandboxes.base import ENVIRONMENT, SCRATCH, WORKSPACE, Job, Running, Stream
from evalxrl.harness.sandboxes.engine import client, connect, engine_errors
from evalxrl.harness.sandboxes.images import image_for
from evalxrl.harness.sandboxes.libraries import required_libraries
from evalxrl.harness.sandboxes.mounts import LIBRARIES
from evalxrl.harness.sandboxes.watchdog import Watched, watch

if TYPE_CHECKING:
    from docker import APIClient

ISOLATION = {
    "network_mode": "none",
    "ipc_mode": "none",
    "read_only": True,
    "cap_drop": ["ALL"],
    "security_opt": ["no-new-privileges"],
    "log_config": {"type": "none"},
}
HOLDER = ["/bin/bash", "-c", "read"]
SILENT = (
    "The Docker engine does not answer. Start it, and check that `docker info` works for this user."
)
NO_CGROUPS = (
    "This Docker engine cannot measure or limit a job's memory and processes. A rootless one needs "
    "cgroup v2 and systemd: see https://docs.docker.com/engine/security/rootless/"
)


class Docker:
    name = "docker"
    isolates = True

    def require(self) -> None:
        client()
        try:
            with connect() as engine, engine_errors():
                info = engine.info()
        except HarnessError:
            raise UnavailableError(SILENT) from None
        if (system := info.get("OSType")) != "linux":
            raise UnavailableError(f"Docker runs {system} containers. Switch it to Linux ones.")
        lacks_a_limit = any(info.get(name) is False for name in ("MemoryLimit", "PidsLimit"))
        if lacks_a_limit or info.get("CgroupDriver") == "none":
            raise UnavailableError(NO_CGROUPS)

    @contextmanager
    def launch(self, job: Job, stdin: Stream, stdout: Stream, stderr: Stream) -> Iterator[Running]:
        with connect() as engine, _container(job, engine) as name:
            command = [client(), "exec", "--interactive", name, *job.command]
            watcher = partial(Contained, engine, name)
            # The environment is the client's own. None of it enters the container.
            with watch(command, os.environ, job, stdin, stdout, stderr, watcher=watcher) as running:
                yield running


class Contained(Watched):
    """The job's processes are the engine's, not ours, so it is asked about them."""

    def __init__(
        self,
        engine: "APIClient",
        name: str,
        process: subprocess.Popen,
        job: Job,
        size_before: float,
    ) -> None:
        self._engine, self._name = engine, name
        self._removed, self._lost = False, ""
        super().__init__(process, job, size_before)

    def wait(self) -> int:
        status = super().wait()
        if self._lost:  # The client's exit status would otherwise be held against the coder.
            raise HarnessError(self._lost)
        return status

    def _sample(self) -> tuple[int, int]:
        try:
            with engine_errors():
                stats = self._engine.stats(self._name, stream=False, one_shot=True)
            if not (processes := stats.get("pids_stats", {}).get("current")):
                raise HarnessError("The engine reports no processes in it.")
        except HarnessError as error:
            if not self._removed:
                self._lost = f"The job's container has gone or cannot be measured. {error}"
                self._kill()
            return 0, 0
        self._cpu = max(self._cpu, stats["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9)
        memory = stats["memory_stats"]
        cached = memory.get("stats", {}).get("inactive_file", 0)
        return processes - 1, memory.get("usage", 0) - cached

    def _kill(self) -> None:
        self._removed = True
        _remove(self._engine, self._name)
        super()._kill()


@contextmanager
def _container(job: Job, engine: "APIClient") -> Iterator[str]:
    image = image_for(job, engine)
    with engine_errors():
        security = engine.info().get("SecurityOptions") or []
        name = engine.create_container(
            image,
            HOLDER,
            name=f"evalxrl-{secrets.token_hex(8)}",
            stdin_open=True,
            hostname="sandbox",
            user=_user(security),
            working_dir="/workspace",
            environment=ENVIRONMENT | {"HOME": "/tmp", "PYTHONPATH": LIBRARIES},
            use_config_proxy=False,  # Or it gets the user's proxy settings, passwords and all.
            host_config=_host_config(job, engine, security),
        )["Id"]
    try:
        with engine_errors():
            stdin = engine.attach_socket(name, {"stdin": 1, "stdout": 1, "stream": 1})
            engine.start(name)
        with stdin:
            yield name
    finally:
        _remove(engine, name)


def _remove(engine: "APIClient", name: str) -> None:
    with suppress(HarnessError), engine_errors():
        engine.remove_container(name, force=True)


def _host_config(job: Job, engine: "APIClient", security: list[str]) -> dict[str, Any]:
    from docker.types import Mount, Ulimit

    limits, installed = job.limits, required_libraries("evalxrl")
    # The image has its own builds of what evalxrl depends on. The rest is bound from the host.
    bound = {name: path for name, path in job.libraries.items() if name not in installed}
    mounts = [
        Mount("/workspace", str(job.home / WORKSPACE), "bind", job.read_only),
        Mount("/tmp", str(job.home / SCRATCH), "bind"),
        *(Mount(f"{LIBRARIES}/{name}", str(path), "bind", True) for name, path in bound.items()),
    ]
    ulimits = {"core": 0, "fsize": limits.disk}
    return engine.create_host_config(
        **ISOLATION,
        auto_remove=True,
        mounts=mounts,
        # Remapped, our user would be a stranger to the workspace.
        userns_mode="host" if "name=userns" in security else None,
        # Backstops against what could happen between two looks of the watchdog.
        mem_limit=2 * limits.memory,
        memswap_limit=2 * limits.memory,
        pids_limit=4 * limits.processes,
        ulimits=[Ulimit(name=name, soft=most, hard=most) for name, most in ulimits.items()],
    )


def _user(security: list[str]) -> str:
    """Whoever owns the workspace. Under a rootless engine, that is the container's root."""
    return "0:0" if "name=rootless" in security else f"{os.getuid()}:{os.getgid()}"
