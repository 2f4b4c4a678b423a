"""A Jupyter kernel that is this interpreter, whatever kernels and settings the user has."""

import os
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import psutil
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from lipbook.publish import fork_server

# A socket's path may have about 100 bytes, and its own name needs some of them.
_SOCKET_FOLDER_LIMIT = 90
_WATCH_FILES = "--ext=lipbook.publish.watching"


def own_kernel(scratch: Path, folder: Path, environment: dict[str, str]) -> type:
    """A kernel manager class that works in `folder` and keeps its sockets in `scratch`."""
    environment = environment | fork_server.KERNEL_SETTINGS | {"IPYTHONDIR": str(scratch)}
    if os.name == "posix" and len(os.fsencode(scratch)) < _SOCKET_FOLDER_LIMIT:
        address = {"transport": "ipc", "ip": str(scratch / "k")}  # "ip" is the path's prefix here
    else:  # no socket files, so the loopback address
        address = {"ip": "127.0.0.1"}

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, "python3" is ipykernel under sys.executable.
            specs = KernelSpecManager(kernel_dirs=[])
            super().__init__(kernel_spec_manager=specs, **address, **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # A worker on another machine may not have the folder.
            options["cwd"] = str(folder if folder.is_dir() else scratch)
            options["env"] = environment
            options["extra_arguments"] = [*options.get("extra_arguments", []), _WATCH_FILES]
            # What cells write arrives as their output; the rest is the kernel's own log.
            options.update(stdout=DEVNULL, stderr=DEVNULL)
            if fork_server.AVAILABLE:
                self.provisioner = _ForkingProvisioner(kernel_spec=self.kernel_spec, parent=self)
            await super().start_kernel(**options)

    return Manager


class _ForkingProvisioner(LocalProvisioner):
    """Has the fork server make the kernel's process. Jupyter manages it as usual from then on."""

    async def launch_kernel(self, cmd: list[str], **options: Any) -> KernelConnectionInfo:
        arguments = cmd[cmd.index("-f") :]  # what follows `python -m ipykernel_launcher`
        process_id = fork_server.fork_kernel(arguments, options["cwd"], options["env"])
        self.process = _KernelProcess(process_id)  # type: ignore[assignment]
        self.pid = process_id  # type: ignore[assignment]
        self.pgid = process_id  # type: ignore[assignment]  # each kernel leads its own group
        return self.connection_info


class _KernelProcess(psutil.Process):
    """A process that is not our child, with the parts of `subprocess.Popen` that Jupyter uses."""

    stdin = None
    stdout = None
    stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0
