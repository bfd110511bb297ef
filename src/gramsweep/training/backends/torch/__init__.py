"""The GPU back end: 32-bit fixed-point weights, updated by PyTorch operations and Triton kernels."""
