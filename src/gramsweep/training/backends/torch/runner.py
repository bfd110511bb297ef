"""Plans batches on the host while the device runs earlier ones."""

import time
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from gramsweep.kernels.planner import plan_batches
from gramsweep.training.backends.torch.bags import BagTable
from gramsweep.training.backends.torch.step import Step
from gramsweep.training.backends.torch.tiles import Tiles
from gramsweep.training.backends.torch.weights import Weights
from gramsweep.training.examples import Examples
from gramsweep.training.streams import Streams
from gramsweep.training.tile_records import get_tile_dtype

CALL_SECONDS = 0.1  # Ctrl-C is handled and progress is reported between calls.
# A chunk is the batches that are planned and uploaded together. Its length affects no result.
CHUNK_SECONDS, MAX_CHUNK_BYTES, MAX_CHUNK_BATCHES, CHUNK_COUNT = 0.01, 1 << 24, 32, 3
# Losses are summed as integers, so that the totals do not depend on how batches are divided among calls.
LOSS_UNIT, MAX_TILE_LOSS = 2.0**-12, 2.0**36
MIN_TRITON_CAPABILITY = (8, 0)


def supports_triton(device: torch.device) -> bool:
    return (
        device.type == "cuda"
        and torch.cuda.get_device_capability(device) >= MIN_TRITON_CAPABILITY
        and find_spec("triton") is not None
    )


class Chunk:
    """A buffer of tile records, of shape (batches, streams), on the host and on the device."""

    def __init__(self, shape: tuple[int, int], dtype: np.dtype[np.void], device: torch.device) -> None:
        is_cuda = device.type == "cuda"
        self._host = torch.zeros(
            (*shape, dtype.itemsize), dtype=torch.uint8, device="cpu", pin_memory=is_cuda
        )
        self._device = self._host.to(device)
        self._upload_stream = torch.cuda.Stream(device) if is_cuda else None
        self._completion = None if device.type == "cpu" else torch.Event(device)
        self.records = self._host.numpy().view(dtype)[..., 0]

    def upload_batches(self, batch_count: int) -> Tensor:
        """Return the first `batch_count` batches on the device. On CUDA the copy overlaps earlier steps."""
        batches = self._device[:batch_count]
        if self._upload_stream:
            with torch.cuda.stream(self._upload_stream):
                batches.copy_(self._host[:batch_count], non_blocking=True)
            torch.cuda.current_stream().wait_stream(self._upload_stream)
        else:
            batches.copy_(self._host[:batch_count], non_blocking=True)
        return batches

    def record_last_use(self) -> None:
        if self._completion is not None:
            self._completion.record()

    def wait_until_unused(self) -> None:
        if self._completion is not None:
            self._completion.synchronize()


@dataclass(eq=False)
class BatchRunner:
    """Runs the batches of `streams`. With `updates_weights` false, it only sums their losses."""

    examples: Examples
    weights: Weights
    bag_table: BagTable
    streams: Streams
    threads: int
    updates_weights: bool

    def __post_init__(self) -> None:
        device, dtype, tile_count = self.weights.device, get_tile_dtype(self.examples), len(self.streams)
        capacity = min(max(MAX_CHUNK_BYTES // (tile_count * dtype.itemsize), 1), MAX_CHUNK_BATCHES)
        self._chunks = [Chunk((capacity, tile_count), dtype, device) for _ in range(CHUNK_COUNT)]
        self._chunk_length = 1
        self._batch = torch.zeros((tile_count, dtype.itemsize), dtype=torch.uint8, device=device)
        self._tiles = Tiles.from_bytes(self._batch, dtype)
        self._loss_sums = torch.zeros(tile_count, dtype=torch.int64, device=device)
        self._graph = self._capture_graph() if supports_triton(device) else None

    def run_batches(self, max_batches: int, key: int, first_lr: float, last_lr: float) -> tuple[int, bool]:
        """Implement `Backend.train_batches`. Every batch that is planned is also run."""
        start, total, has_ended = time.perf_counter(), 0, False
        while (
            not has_ended
            and total < max_batches
            and (not total or time.perf_counter() - start < CALL_SECONDS)
        ):
            chunk = self._chunks.pop(0)
            self._chunks.append(chunk)
            chunk.wait_until_unused()
            records = chunk.records[: min(self._chunk_length, max_batches - total)]
            count = plan_batches(self.examples, self.streams, records, key, first_lr, last_lr, self.threads)
            for index, batch in enumerate(chunk.upload_batches(count)):
                self._batch.copy_(batch)
                if self._graph:
                    self._graph.replay()
                else:
                    arguments = self.examples, self.weights, self.bag_table, self._tiles
                    self._run_step(Step.from_records(*arguments, records[index]))
            chunk.record_last_use()
            total, has_ended = total + count, bool((self.streams["cursor"] == self.streams["end"]).all())
        self.streams["loss"] += self._loss_sums.cpu().numpy() * LOSS_UNIT
        self._loss_sums.zero_()
        self._chunk_length = max(1, int(CHUNK_SECONDS * total / (time.perf_counter() - start)))
        return total, has_ended

    def _run_step(self, step: Step) -> None:
        losses = step.run_batch(self.updates_weights).nan_to_num(MAX_TILE_LOSS, MAX_TILE_LOSS, MAX_TILE_LOSS)
        self._loss_sums += (losses.clamp(max=MAX_TILE_LOSS) / LOSS_UNIT).long()

    def _capture_graph(self) -> torch.cuda.CUDAGraph:
        from gramsweep.training.backends.torch.triton_step import TritonStep, load_triton_driver

        load_triton_driver()
        step = TritonStep(self.examples, self.weights, self.bag_table, self._tiles)
        self._run_step(step)  # Compiles the kernels. The batch is still empty, so nothing changes.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            self._run_step(step)
        return graph
