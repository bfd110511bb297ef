"""Lazy exports: a package imports a submodule when one of its names is first accessed."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def create_lazy_getattr(package: str, submodule_by_name: dict[str, str]) -> Callable[[str], Any]:
    """Return a module `__getattr__` for `package` that imports each name from its submodule."""

    def import_attribute(name: str) -> Any:
        if name not in submodule_by_name:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{submodule_by_name[name]}"), name)

    return import_attribute
