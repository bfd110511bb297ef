"""Back ends hold the weights and apply the updates. Each is a subpackage that implements `Backend`."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from itertools import takewhile

from gramsweep.errors import ResourceError
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.protocol import Backend, MatrixName

__all__ = [
    "Backend",
    "MatrixName",
    "check_backend_installed",
    "get_backend_class",
    "list_visible_gpus",
    "resolve_device",
]


def get_backend_class(settings: TrainSettings) -> type[Backend]:
    """Import and return the back end that `settings` selects."""
    check_backend_installed(settings)
    if settings.backend == "torch":
        from gramsweep.training.backends.torch.backend import TorchBackend

        return TorchBackend
    from gramsweep.training.backends.cython.backend import CythonBackend

    return CythonBackend


def check_backend_installed(settings: TrainSettings) -> None:
    """Raise a `ResourceError` if the back end's library is missing. This does not import the library."""
    if settings.backend == "torch" and find_spec("torch") is None:
        raise ResourceError(
            "backend: torch needs PyTorch, which is not installed; install gramsweep with the extra `gpu` "
            "(in a checkout: scripts/setup gpu), or set backend: cython"
        )


def resolve_device(settings: TrainSettings) -> str:
    """Return the name of the device that a run would use. Raise a `ResourceError` if it is missing."""
    if settings.backend != "torch":
        return "cpu"
    check_backend_installed(settings)
    from gramsweep.training.backends.torch.devices import select_device

    return str(select_device(settings.device))


def list_visible_gpus() -> list[str]:
    """Return the NVIDIA GPUs of this process as entries for CUDA_VISIBLE_DEVICES, without importing torch."""
    if (entries := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        # CUDA ignores everything from the first invalid entry, such as -1.
        names = map(str.strip, entries.split(","))
        return list(takewhile(lambda name: name.isdecimal() or name.startswith(("GPU-", "MIG-")), names))
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    process = subprocess.run(command, capture_output=True, text=True)
    return process.stdout.split() if process.returncode == 0 else []
