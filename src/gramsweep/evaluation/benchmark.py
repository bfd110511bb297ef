"""Resolves the name or path of a benchmark to its files, and loads its items."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gramsweep.errors import InputError, SettingsError, suggest_choice
from gramsweep.evaluation.catalogue import KNOWN, CatalogueEntry
from gramsweep.evaluation.dataset import Dataset
from gramsweep.evaluation.readers.documents import (
    Source,
    compute_digest,
    get_uncompressed_name,
    list_files,
    walk_files,
)
from gramsweep.evaluation.splits import is_in_part
from gramsweep.evaluation.task import Task
from gramsweep.evaluation.tasks import TASKS, detect_task, get_task_class
from gramsweep.io.download import download_first_available, get_cache_directory, has_checksum
from gramsweep.io.files import StrPath
from gramsweep.settings.benchmark import FUNCTION_REFERENCE, BenchmarkSettings

MAX_DOWNLOAD_BYTES = 100_000_000
COMMON_SETTINGS = {"task", "path", "part", "exclude_validation"}


@dataclass(frozen=True)
class Benchmark:
    """A benchmark whose files have been located but not read. Create one with `Benchmark.of`."""

    name: str
    settings: BenchmarkSettings
    known: CatalogueEntry | None
    files: list[Path]  # local data files; empty if the benchmark is downloaded
    validation_sets: tuple[Benchmark, ...] = ()  # from `exclude_validation`

    @classmethod
    def resolve(cls, name: str, settings: BenchmarkSettings, directory: StrPath | None = None) -> Self:
        """Locate the files of a config entry. `directory` may hold copies of known benchmarks."""
        is_own = settings.function is not None or (settings.path is not None and settings.task is not None)
        known = None if is_own else KNOWN.get(name.lower())
        directory = directory or os.environ.get("GRAMSWEEP_BENCHMARKS")
        files = []
        if settings.function is not None and settings.path is not None and Path(settings.path).is_dir():
            files = list(walk_files(Path(settings.path), set()))  # The function may read any type of file.
        elif settings.path is not None:
            if not (files := _find_local_files(Path(settings.path), known)):
                expected = known.pattern if known else "benchmark files"
                raise InputError(f"benchmark {name}: {settings.path} holds no {expected}; check the path")
        elif known is not None:
            if settings.task not in (None, known.task):
                raise SettingsError(
                    f"benchmark {name}: its task is {known.task}; remove `task` or set `path`"
                )
            files = _find_local_files(Path(directory), known) if directory else []
        elif settings.task is None:
            raise SettingsError(
                f"no benchmark {name!r}; for your own give its path, or {suggest_choice(name, KNOWN)}"
            )
        elif get_task_class(settings.task).has_fixed_items:
            raise SettingsError(f"benchmark {name}: `path` is required with `task: {settings.task}`")
        validation_sets = tuple(
            cls.resolve(other, BenchmarkSettings.parse(values | {"part": "validation"}, other), directory)
            for other, values in (settings.exclude_validation or {}).items()
        )
        benchmark = cls(name, settings, known, files, validation_sets)
        if task_class := benchmark.get_declared_task():
            benchmark._fill_settings(task_class)
        return benchmark

    @classmethod
    def of(cls, name_or_path: StrPath, directory: StrPath | None = None, **settings: object) -> Self:
        """Locate a benchmark.

        Parameters
        ----------
        name_or_path : str or path
            The name of a known benchmark, the path of a file or directory, or a custom metric such as
            ``"metric.py:score_items"``.
        directory : str or path, optional
            A directory with local copies of known benchmarks. The default is ``$GRAMSWEEP_BENCHMARKS``.
        **settings
            The keys of a benchmark in a config, such as `task`, `unknown` or `column`.

        Returns
        -------
        Benchmark

        Examples
        --------
        >>> dataset = Benchmark.of("pairs.tsv", unknown="skip").load()  # doctest: +SKIP
        """
        text, path = os.fspath(name_or_path), Path(name_or_path)
        if not path.exists() and re.fullmatch(FUNCTION_REFERENCE, text):
            return cls.resolve(
                text.rpartition(":")[2], BenchmarkSettings.parse(settings | {"function": text}), directory
            )
        is_known = isinstance(name_or_path, str) and text.lower() in KNOWN
        if is_known or (not path.exists() and path.stem == text):
            return cls.resolve(text.lower(), BenchmarkSettings.parse(settings), directory)
        # The prefix prevents a file named `men` from resolving to the known benchmark.
        benchmark = cls.resolve(f"at {text}", BenchmarkSettings.parse(settings | {"path": text}), directory)
        return replace(
            benchmark, name=path.resolve().name if path.is_dir() else get_uncompressed_name(text).stem
        )

    @property
    def input_files(self) -> list[Path]:
        """All local files that the results depend on."""
        task_class = self.get_declared_task()
        code_files = task_class.list_code_files(self.settings) if task_class else []
        excluded_files = [file for benchmark in self.validation_sets for file in benchmark.input_files]
        return list(dict.fromkeys([*self.files, *code_files, *excluded_files]))

    @property
    def needs_output_rows(self) -> bool:
        """Whether a model must be trained with `keep_context` to be scored."""
        task_class = self.get_declared_task()
        return task_class is not None and task_class.needs_output_rows(self._fill_settings(task_class))

    def load(self) -> Dataset:
        """Read the benchmark, after downloading it if necessary.

        Returns
        -------
        Dataset
        """
        source = self._open_source()
        task_class = self.get_declared_task() or detect_task(source, self.settings)
        settings = self._fill_settings(task_class)
        task = task_class.read(source, settings)
        if task.has_fixed_items:
            self._check_item_count(task, source.files[0])
        digest = compute_digest([*source.files, *task_class.list_code_files(settings)])
        if settings.part or self.validation_sets:
            excluded = [benchmark.load() for benchmark in self.validation_sets]
            task = _restrict_task(task, settings.part or "all", [dataset.task for dataset in excluded])
            if task.has_fixed_items and not len(task):
                raise InputError(
                    f"benchmark {self.name}: `part` and `exclude_validation` leave no {task.item_noun}"
                )
            digest = hashlib.sha256(
                " ".join([digest, *(dataset.filename for dataset in excluded)]).encode()
            ).hexdigest()
        return Dataset(self.name, self.known, settings, task, digest)

    def get_declared_task(self) -> type[Task] | None:
        name = self.known.task if self.known else self.settings.task
        return get_task_class(name) if name else None

    def _fill_settings(self, task_class: type[Task]) -> BenchmarkSettings:
        """Apply the defaults of the task, and reject the settings that it does not use."""
        values = self.settings.model_dump(exclude_none=True)
        for key in sorted(values.keys() - COMMON_SETTINGS - task_class.default_settings.keys()):
            raise SettingsError(
                f"benchmark {self.name}: `{key}` has no effect on the task {task_class.name}; remove it, "
                f"or use it with {describe_tasks_using(key)}"
            )
        return self.settings.model_copy(
            update={**task_class.default_settings, **values, "task": task_class.name}
        )

    def _check_item_count(self, task: Task, file: Path) -> None:
        location = self.settings.path or file
        if not len(task):
            raise InputError(f"{location}: holds no {task.item_noun}; check the file and its `task`")
        if self.known and len(task) != self.known.item_count:
            raise InputError(
                f"{location}: {self.known.title} has {self.known.item_count:,} {task.item_noun}, "
                f"not {len(task):,}; download it again, or set both `path` and `task` to score it as your own"
            )

    def _open_source(self) -> Source:
        encoding = self.settings.encoding or "utf-8"
        if self.known is None:
            return Source(self.files, encoding)
        return Source(self.files or [self._download_file(self.known)], encoding, self.known.pattern)

    def _download_file(self, known: CatalogueEntry) -> Path:
        try:
            return download_first_available(
                known.remote_files, get_cache_directory(), limit=MAX_DOWNLOAD_BYTES
            )
        except InputError as error:
            raise InputError(
                f"benchmark {self.name}: {error}:\nput {known.remote_files[0].filename} in a directory, "
                "and set `benchmark_folder`, --benchmark-folder or GRAMSWEEP_BENCHMARKS to it"
            ) from None


def describe_tasks_using(key: str) -> str:
    return " or ".join(f"`task: {name}`" for name, task in TASKS.items() if key in task.default_settings)


def _restrict_task(task: Task, part: str, validation_tasks: list[Task]) -> Task:
    def accepts_keys(keys: Sequence[str]) -> bool:
        is_shared = any(other.has_split_key(key) for other in validation_tasks for key in keys)
        return not is_shared and is_in_part(keys, part)

    return task.select_items(accepts_keys)


def _find_local_files(path: Path, known: CatalogueEntry | None) -> list[Path]:
    """A known benchmark may be anywhere below a directory, extracted or as it was downloaded."""
    if not path.exists():
        raise InputError(f"{path}: no such benchmark file or directory; check the path")
    if known is None or not path.is_dir():
        return list_files(path)
    files = list({file.name: file for file in reversed(list_files(path, known.pattern))}.values())
    archives = (
        file
        for remote_file in known.remote_files
        for file in list_files(path, remote_file.filename)
        if has_checksum(file, remote_file.checksum, remote_file.member)
    )
    return files[::-1] or list(archives)[:1]
