"""Fuzzes the readers of benchmark tables and CoNLL-U. Requires atheris.

python tests/fuzz/benchmark_files.py -max_total_time=600
"""

import sys
from contextlib import suppress
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["gramsweep.evaluation", "gramsweep.corpus", "gramsweep.io.tables"]):
    from gramsweep.errors import InputError
    from gramsweep.evaluation.readers.documents import Document
    from gramsweep.evaluation.tasks import TASKS
    from gramsweep.settings.benchmark import BenchmarkSettings

# Most byte values map to a token that is significant to a reader.
TOKENS = [
    *'\t\t\t\n\n\n\r  ,,;:|"#/_-.0123abcd\ufeff',
    *("word1", "word2", "word3", "target", "type", "score", "7.5", "1,234"),
    *(f"\n{word}\tx\t_\tX\t_\t_\t{head}\tdep" for word in (1, 2, 3) for head in range(4)),
]
SETTINGS = BenchmarkSettings()


def read_with_each_task(data):
    text = "".join(TOKENS[byte % len(TOKENS)] if byte < 200 else chr(byte) for byte in data)
    for name in ("similarity", "analogy", "tagging"):
        with suppress(InputError):
            task = TASKS[name].read(SimpleNamespace(documents=[Document("fuzz", text)]), SETTINGS)
            assert not len(task) or all(len(column) == len(task) for column in task.describe_items().values())


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_with_each_task)
    atheris.Fuzz()
