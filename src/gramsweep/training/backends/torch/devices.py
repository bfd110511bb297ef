"""Selection of the device, and the PyTorch options and memory limits that apply on it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from gramsweep.errors import ResourceError
from gramsweep.machine import require_memory

MEMORY_HINT = "lower dims or batch_size, or raise mincount"
CUDA_MATMUL_OPTIONS = {"fp32_precision": "tf32", "allow_bf16_reduced_precision_reduction": False}


def select_device(name: str | None) -> torch.device:
    """Return the device `name`, by default the best GPU. The CPU is used only if it is named."""
    if name == "cpu":
        return torch.device("cpu")
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{index}" for index in range(gpu_count)] + ["mps"] * torch.backends.mps.is_available()
    if not gpus:
        raise ResourceError(
            f"{f'device: {name}' if name else 'backend: torch'} needs a GPU, and PyTorch {torch.__version__} "
            "finds none; check the driver and CUDA_VISIBLE_DEVICES, or set backend: cython or device: cpu"
        )
    selected = "cuda:0" if name == "cuda" else name or gpus[0]
    if selected not in gpus:
        raise ResourceError(f"device: this machine has no {name}; choose from {', '.join(gpus)}")
    return torch.device(selected)


def require_device_memory(device: torch.device, required_bytes: int) -> None:
    if device.type == "cpu":
        require_memory(required_bytes, "training", MEMORY_HINT)
        return
    if device.type == "cuda":
        torch.cuda.empty_cache()
        available_bytes = torch.cuda.mem_get_info(device)[0]
    else:
        available_bytes = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    if required_bytes > available_bytes:
        raise ResourceError(
            f"training needs {required_bytes / 1e9:.2f} GB of memory on {device} "
            f"and {available_bytes / 1e9:.2f} GB is free; {MEMORY_HINT}"
        )


@contextmanager
def use_device(device: torch.device) -> Iterator[None]:
    """Set the options on which the results' bits depend, and restore the caller's afterwards."""
    with torch.inference_mode(), torch.autocast(device.type, enabled=False), ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            matmul = torch.backends.cuda.matmul
            for name, value in CUDA_MATMUL_OPTIONS.items():
                stack.callback(setattr, matmul, name, getattr(matmul, name))
                setattr(matmul, name, value)
        elif device.type == "cpu":
            # The order of a parallel floating-point sum depends on the thread count.
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        try:
            yield
        except torch.OutOfMemoryError:
            raise ResourceError(f"training needs more memory than {device} has free; {MEMORY_HINT}") from None


def split_into_blocks(count: int, elements_per_item: int, device: torch.device) -> list[slice]:
    """Split `count` items into spans whose temporary tensors fit in a CPU's cache, or keep a GPU busy."""
    length = max(1, get_block_elements(device) // elements_per_item)
    return [slice(start, start + length) for start in range(0, count, length)]


def get_block_elements(device: torch.device) -> int:
    return 1 << (20 if device.type == "cpu" else 26)
