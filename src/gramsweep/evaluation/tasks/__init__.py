"""The registry of tasks, and the detection of a file's task from its rows."""

import re

from gramsweep.errors import SettingsError, suggest_choice
from gramsweep.evaluation.readers.analogies import is_question_or_section, is_section
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.readers.layout import read_table
from gramsweep.evaluation.readers.pairs import is_rated_pair
from gramsweep.evaluation.task import Task
from gramsweep.evaluation.tasks.analogy import Analogy
from gramsweep.evaluation.tasks.classification import Classification
from gramsweep.evaluation.tasks.custom import Custom
from gramsweep.evaluation.tasks.next_item import NextItem
from gramsweep.evaluation.tasks.similarity import Similarity
from gramsweep.evaluation.tasks.tagging import Tagging
from gramsweep.settings.benchmark import BenchmarkSettings

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Similarity, Analogy, Tagging, Classification, NextItem, Custom)
}
_SAMPLE_CHARACTERS = 250_000
_CONLLU_ROW = re.compile(r"^1(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){2}\t(_|\w+=.*)\r?$", re.MULTILINE)


def get_task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise SettingsError(f"task: {name!r} is not a choice; {suggest_choice(name, TASKS)}")
    return TASKS[name]


def detect_task(source: Source, settings: BenchmarkSettings) -> type[Task]:
    """Distinguish treebanks, rated pairs and analogies. Other tasks must be named in `task`."""
    document = source.documents[0]
    if document.name.suffix.lower() in (".conllu", ".conll") or _CONLLU_ROW.search(
        document.text, 0, _SAMPLE_CHARACTERS
    ):
        return Tagging
    if settings.word_columns:
        return Analogy if len(settings.word_columns) == 4 else Similarity
    table = read_table(document, is_rated_pair)
    has_ratings = table.width >= 3 and any(share >= 0.5 for share in table.number_shares.values())
    if (has_ratings or table.find_word_column(1) is not None) and table.find_word_column(2) is None:
        return Similarity
    table = read_table(document, is_question_or_section)
    question_count = sum(len(row.fields) >= 4 or is_section(row.fields) for row in table.rows)
    if len(source.documents) > 1 or 2 * question_count >= len(table.rows) > 0:
        return Analogy
    raise table.create_layout_error(
        "its rows are neither two words and a rating, nor four words",
        f"Check the file, or set `task` to one of {', '.join(TASKS)}",
    )
