"""The output file of `gramsweep.train`: the checks before training, and a save that loses no model."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gramsweep.corpus import Source, find_corpus_files
from gramsweep.embeddings import Embeddings
from gramsweep.errors import GramsweepError, InputError, SettingsError
from gramsweep.formats import check_output_is_replaceable, get_word_list_path
from gramsweep.io.files import StrPath

log = logging.getLogger(__name__)


def list_source_paths(corpus: Source) -> list[StrPath]:
    """Return the paths that `corpus` names, without consuming an iterator."""
    sources = corpus if isinstance(corpus, list | tuple) else [corpus]
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def check_output(corpus: Source, output: Path, format: str, overwrite: bool) -> None:
    """Raise an error if saving to `output` would fail, or would replace a file that is not a model."""
    paths = [path for path in list_source_paths(corpus) if path != "-"]
    for path in filter(None, [output, get_word_list_path(output, format)]):
        if paths and path.is_file() and any(map(path.samefile, find_corpus_files(paths))):
            raise SettingsError(f"the output {path} is part of the corpus; choose another name")
    try:
        check_output_is_replaceable(output, format, overwrite)
    except InputError as error:
        raise InputError(f"{error}. If it is a corpus file, add the output's name after it") from None


@contextmanager
def preserve_model(model: Embeddings, output: Path | None) -> Iterator[None]:
    """If the block fails, attach `model` to the exception, and save it under another name than `output`."""
    try:
        yield
    except Exception as error:
        error.model = model  # type: ignore[attr-defined]
        error.add_note("The trained model is this exception's attribute `model`.")
        if output and (path := _save_recovery_copy(model, output)):
            log.warning("%s could not be written, so the trained model was saved as %s.", output, path)
        raise


def _save_recovery_copy(model: Embeddings, output: Path) -> Path | None:
    """Try directories that may be on other file systems, since the output's may be full."""
    for directory in (output.parent, Path(), None):
        with suppress(OSError, GramsweepError, MemoryError):
            descriptor, name = tempfile.mkstemp(".fifu", f"{output.name[:50]}.recovered-", directory)
            os.close(descriptor)
            path = Path(name)
            path.unlink()
            model.save(path, "finalfusion", escape=True)
            return path
    return None
