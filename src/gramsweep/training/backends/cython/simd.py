"""Selection of the kernel's build."""

import os

from gramsweep.errors import SettingsError, suggest_choice
from gramsweep.kernels.workspace import list_instruction_sets


def get_instruction_set() -> str:
    """Return the fastest instruction set that this CPU supports, unless GRAMSWEEP_SIMD names another."""
    supported = list_instruction_sets()
    if (name := os.environ.get("GRAMSWEEP_SIMD") or supported[0]) not in supported:
        raise SettingsError(f"GRAMSWEEP_SIMD: this CPU has no {name!r}; {suggest_choice(name, supported)}")
    return name
