"""Fuzzes the readers of vector files. Needs atheris.

python tests/fuzz/vector_files.py -max_total_time=600
"""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gramsweep.formats", "gramsweep.embeddings"]):
    from gramsweep.embeddings.quantise import quantise_model
    from gramsweep.errors import GramsweepError
    from gramsweep.formats import FORMATS, load

sys.path.append(str(Path(__file__).parents[1]))


def write_samples(directory):
    from support.vector_models import create_random_model

    for kind in ("none", "finalfusion", "fasttext", "explicit", "floret"):
        model = create_random_model(kind, ["a", "cat", "é"], dims=2, size=4, metadata={"train": {"ns": 3}})
        for format in ("finalfusion", "fasttext", "floret", "floret-bin", "word2vec", "text", "textdims"):
            if kind == "floret" or not format.startswith("floret"):
                with suppress(GramsweepError):
                    model.save(directory / f"{kind}.{format}", format)
    quantise_model(create_random_model("none", ["a", "cat"], dims=1)).save(directory / "quantised")
    (directory / "table").write_text('A title\nword;x;y\n"a b";1,5;2\nc;3;4e1\n')


def load_and_query(data):
    FILE.write_bytes(data)
    for format in (None, list(FORMATS)[len(data) % len(FORMATS)]):
        with suppress(GramsweepError):
            model = load(FILE, format, threads=1)
            assert model.lookup([*model.words[:3], "unknown"])[0].shape[1] == model.dims
            model.similar("cat", 2)


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as work_directory:
        FILE, samples = Path(work_directory, "model"), Path(work_directory, "samples")
        samples.mkdir()
        write_samples(samples)
        atheris.Setup([*sys.argv, str(samples)], load_and_query)
        atheris.Fuzz()
