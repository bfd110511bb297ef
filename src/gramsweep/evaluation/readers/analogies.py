"""Reads analogy questions: four words per row, the pair lists of BATS, or the two files of MSR."""

from collections.abc import Iterator
from itertools import islice, permutations
from typing import NamedTuple

from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation.readers.documents import Document
from gramsweep.evaluation.readers.layout import Table, get_field, read_table
from gramsweep.settings.benchmark import BenchmarkSettings

MAX_QUESTIONS = 2_000_000
_COLUMN_NAMES = (("a",), ("b",), ("c",), ("d", "target", "answer", "expected"))

type Pair = tuple[str, ...]  # a word, followed by each word that it may map to


class Question(NamedTuple):
    example: Pair
    query: Pair
    category: str


def is_question_or_section(fields: list[str]) -> bool:
    return len(fields) == 4 or (len(fields) == 5 and fields[0].isdecimal()) or is_section(fields)


def is_section(fields: list[str]) -> bool:
    return fields[0].startswith(":") and (fields[0] == ":" or len(fields) < 4)


def read_questions(
    documents: list[Document], settings: BenchmarkSettings
) -> tuple[list[Question], dict[str, str]]:
    """Return the questions, and a description of the columns that those of the first file were read from."""
    requested_columns = settings.word_columns or ()
    if len(requested_columns) not in (0, 4):
        raise SettingsError(f"word_columns: analogies have 4 words, not {len(requested_columns)}")
    if [document.name.suffix for document in documents] == [
        ".answers",
        ".questions",
    ] and not requested_columns:
        return list(_join_questions_and_answers(documents[1], documents[0])), {}

    def is_item(fields: list[str]) -> bool:
        return is_question_or_section(fields) or (bool(requested_columns) and len(fields) > 4)

    questions: list[Question] = []
    columns: dict[str, str] = {}
    for document in documents:
        table = read_table(document, is_item, requested_columns)
        pair_count = sum(len(row.fields) == 2 and not is_section(row.fields) for row in table.rows)
        if 2 * pair_count > len(table.rows) and not requested_columns:
            table = read_table(document, lambda fields: len(fields) == 2)
            new_questions = _combine_pairs(table, document.name.stem)
            columns = columns or {"a and c": table.describe_column(0), "b and d": table.describe_column(1)}
        else:
            word_columns = _select_word_columns(table, requested_columns)
            new_questions = _parse_rows(table, word_columns, document.name.stem if len(documents) > 1 else "")
            columns = columns or dict(
                zip("abcd", map(table.describe_column, word_columns or range(4)), strict=True)
            )
        table.report_skipped_rows()
        questions += islice(new_questions, MAX_QUESTIONS + 1)
        if len(questions) > MAX_QUESTIONS:
            raise InputError(f"{document.location}: over {MAX_QUESTIONS:,} questions; use a subset")
    return questions, columns


def _select_word_columns(table: Table, requested_columns: tuple[str, ...]) -> list[int]:
    """Return the columns of the four words, or [] if each row must consist of exactly these."""
    if requested_columns:
        return [table.resolve_column("word_columns", value) for value in requested_columns]
    candidates = [
        (table.find_word_column(index), table.find_column(*names))
        for index, names in enumerate(_COLUMN_NAMES)
    ]
    columns = [next((column for column in pair if column is not None), -1) for pair in candidates]
    if -1 not in columns:
        return columns
    if table.width == 5 and table.has_index_column:
        return [1, 2, 3, 4]
    if table.width > 4 and not any(is_section(row.fields) for row in table.rows):
        raise table.create_layout_error(
            "cannot determine which columns hold the four words",
            "Set `word_columns` to names or positions from 1",
        )
    return []


def _parse_rows(table: Table, word_columns: list[int], category: str) -> Iterator[Question]:
    category_column = table.find_column("category", "type", "section", "relation") if word_columns else None
    max_width = max(len(table.names), table.width, 4)
    for row in table.rows:
        if is_section(row.fields):
            category = " ".join(row.fields).removeprefix(":").strip()
            continue
        words = [get_field(row, column) for column in word_columns] or row.fields
        if not any(words) and row.fields[0].isdecimal():  # pandas writes an empty row with its index.
            continue
        if len(words) != 4 or not all(words) or (word_columns and len(row.fields) > max_width):
            raise table.create_row_error(row, "expected four words, or `: category`")
        if category_column is not None:
            category = get_field(row, category_column)
        yield Question((words[0], words[1]), (words[2], words[3]), category)


def _combine_pairs(table: Table, category: str) -> Iterator[Question]:
    pairs = []
    for row in table.rows:
        answers = [answer.strip() for answer in row.fields[-1].split("/") if answer.strip()]
        if len(row.fields) != 2 or not row.fields[0] or not answers:
            raise table.create_row_error(row, "expected a word and its answers, as in `ant black/red`")
        pairs.append((row.fields[0], *answers))
    return (Question(example, query, category) for example, query in permutations(pairs, 2))


def _join_questions_and_answers(questions: Document, answers: Document) -> Iterator[Question]:
    question_table = read_table(questions, lambda fields: len(fields) == 3)
    answer_rows = read_table(answers, lambda fields: len(fields) == 2).rows
    if len(question_table.rows) != len(answer_rows):
        raise InputError(
            f"{questions.location} has {len(question_table.rows)} questions and {answers.location} has "
            f"{len(answer_rows)} answers; the counts must be equal"
        )
    for question_row, answer_row in zip(question_table.rows, answer_rows, strict=True):
        if (len(question_row.fields), len(answer_row.fields)) != (3, 2):
            raise question_table.create_row_error(
                question_row, "expected three words here, and a category and a word in the answers"
            )
        (a, b, c), (category, d) = question_row.fields, answer_row.fields
        yield Question((a, b), (c, d), category)
