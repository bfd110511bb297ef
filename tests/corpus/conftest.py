import hashlib
import math

import pytest

from gramsweep.corpus import normalise_corpus
from gramsweep.settings.text import TextSettings


@pytest.fixture(scope="session")
def read_corpus(tmp_path_factory):
    """Returns the normalised text of a source. Bytes are first written to a file called `name`."""
    directory = tmp_path_factory.mktemp("corpus")

    def read_corpus(source, threads=1, limit=math.inf, name="corpus", **options):
        if isinstance(source, bytes):
            (directory / name).write_bytes(source)
            source = directory / name
        output = directory / "normalised"
        digest = normalise_corpus(source, TextSettings.parse(options), output, threads=threads, limit=limit)
        assert digest == hashlib.sha256(output.read_bytes()).hexdigest()
        return output.read_bytes().decode()

    return read_corpus
