"""Calls functions in the peer environment: an older Python with gensim, finalfusion, fastText and floret.

`scripts/setup-peers` creates the environment in `.venv-peers`. `GRAMSWEEP_PEERS` selects another directory.
"""

import inspect
import io
import os
import pickle
import subprocess
import textwrap
from pathlib import Path

DEFAULT_ENVIRONMENT = Path(__file__).resolve().parents[2] / ".venv-peers"
PEER_PYTHON = Path(os.environ.get("GRAMSWEEP_PEERS", DEFAULT_ENVIRONMENT), "bin", "python").absolute()
WORKER_SCRIPT = Path(__file__).with_name("peer_worker.py")


class PeerError(Exception):
    """The function raised an exception in the peer interpreter, or that process exited."""


class RequestPickler(pickle.Pickler):
    """Sends paths as `str`: most peers accept nothing else, and `pathlib` differs between versions."""

    def reducer_override(self, value):
        return (str, (os.fspath(value),)) if isinstance(value, os.PathLike) else NotImplemented


class PeerWorker:
    """One peer process, started on the first call and reused, so that each library is imported once."""

    def __init__(self):
        self._process = None

    def call(self, function, /, *args, **kwargs):
        """Return `function(*args, **kwargs)`, evaluated in the peer interpreter.

        Only the source of `function` is sent. It must be valid Python 3.11 and import everything that it
        uses except `np`. Arguments and the result are built-in values or NumPy arrays; paths become `str`.
        """
        self._process = self._process or subprocess.Popen(
            [PEER_PYTHON, "-I", WORKER_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        request = io.BytesIO()
        source = textwrap.dedent(inspect.getsource(function))
        RequestPickler(request, protocol=4).dump((source, function.__name__, args, kwargs))
        self._process.stdin.write(request.getvalue())
        self._process.stdin.flush()
        try:
            result, traceback = pickle.load(self._process.stdout)
        except EOFError:
            raise PeerError(f"the peer process exited with status {self.close()}") from None
        if traceback:
            raise PeerError(traceback)
        return result

    def close(self):
        """Stop the process and return its exit status. The next call starts a new one."""
        process, self._process = self._process, None
        if process:
            process.communicate()
            return process.returncode
        return None

    def call_in_new_process(self, function, /, *args, **kwargs):
        """Like `call`, in a process of its own. fastText 0.9 reads uninitialized memory when it trains."""
        worker = PeerWorker()
        try:
            return worker.call(function, *args, **kwargs)
        finally:
            worker.close()
