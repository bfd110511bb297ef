"""Locates and loads the Python function that the `function` setting names."""

import ast
import importlib.util
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gramsweep.errors import InputError, suggest_choice


def list_source_files(reference: str) -> list[Path]:
    """Return the file that defines the function, followed by the local modules that it imports."""
    module = reference.rpartition(":")[0]
    if module.endswith(".py"):
        file = Path(module).expanduser()
        if not file.is_file():
            raise InputError(f"function: no file {file}; check the path")
        root = file.resolve().parent
        _add_import_path(root)
    else:
        _add_import_path(Path.cwd())
        with translate_exceptions([]):  # Finding a module imports its parent packages.
            spec = importlib.util.find_spec(module)
        if spec is None or not spec.has_location or not spec.origin:
            raise InputError(f"function: no module {module!r}; install it, or write `path/to/file.py:name`")
        file = Path(spec.origin)
        root = file.parents[module.count(".") + (file.stem == "__init__")]
    files = [file]
    if root.name not in ("site-packages", "dist-packages"):
        for importer in files:  # Grows until no new module is found.
            files += sorted(set(_find_local_imports(importer, root)) - set(files))
    return files


def load_function(reference: str, source_files: list[Path]) -> Callable[..., Any]:
    module, _, name = reference.rpartition(":")
    with translate_exceptions(source_files):
        # Unlike an import, run_path never uses cached bytecode, which is validated by date.
        is_file = module.endswith(".py")
        namespace = runpy.run_path(str(source_files[0])) if is_file else vars(importlib.import_module(module))
    functions = {key: value for key, value in namespace.items() if callable(value)}
    if name not in functions:
        hint = suggest_choice(name, functions) if functions else "define it"
        raise InputError(f"{source_files[0]}: no function {name!r}; {hint}")
    return functions[name]  # type: ignore[no-any-return]


@contextmanager
def translate_exceptions(source_files: list[Path]) -> Iterator[None]:
    """Raise an exception from user code as an InputError that names its last line in `source_files`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        locations = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            locations.append((error.filename or "", error.lineno))
        paths = {file.resolve(): file for file in source_files}
        location = str(source_files[0]) if source_files else "function"
        for filename, line_number in locations:
            if file := paths.get(Path(filename).resolve()):
                location = f"{file}, line {line_number}"
        raise InputError(f"{location}: {type(error).__name__}: {error}") from error


def _add_import_path(directory: Path) -> None:
    if str(directory) not in sys.path:
        sys.path.append(str(directory))  # Last, so that it shadows no installed package.


def _find_local_imports(file: Path, root: Path) -> Iterator[Path]:
    """Yield the files below `root` that the import statements of `file` may refer to."""
    with suppress(SyntaxError, ValueError):  # load_function reports these.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, package = getattr(node, "level", 0), getattr(node, "module", None)
                for alias in node.names:
                    path = file.resolve().joinpath(*[".."] * level).resolve() if level else root
                    for part in filter(None, f"{package or ''}.{alias.name}".split(".")):
                        path /= part
                        yield from filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"])
