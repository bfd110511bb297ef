"""Executes requests from `peers.py` in the peer interpreter, which is an older Python without gramsweep."""

import os
import pickle
import sys
import traceback


def serve_requests():
    requests = sys.stdin.buffer
    responses = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # The peers print to standard output, which would corrupt the responses.
    while requests.peek(1):
        source, name, args, kwargs = pickle.load(requests)
        try:
            namespace = {}
            exec(f"import numpy as np\n{source}", namespace)
            response = pickle.dumps((namespace[name](*args, **kwargs), None))
        except Exception:
            response = pickle.dumps((None, traceback.format_exc()))
        responses.write(response)
        responses.flush()


if __name__ == "__main__":
    serve_requests()
