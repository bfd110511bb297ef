"""The CPU back end: 16-bit fixed-point weights, updated by the Cython kernel."""
