from importlib.util import find_spec

import pytest


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """The CPU, and the best GPU if there is one."""
    if request.param == "cpu":
        return "cpu"
    from gramsweep.errors import ResourceError
    from gramsweep.training.backends.torch.devices import select_device

    try:
        return select_device(None).type
    except ResourceError:
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def triton_device():
    """The device on which Triton kernels run: a GPU, or else the CPU through Triton's interpreter."""
    import torch

    from gramsweep.training.backends.torch.runner import supports_triton

    if not find_spec("triton"):
        pytest.skip("needs Triton")
    if torch.cuda.is_available() and supports_triton(torch.device("cuda")):
        yield "cuda"
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_INTERPRET", "1")  # Triton reads it on import.
        yield "cpu"
