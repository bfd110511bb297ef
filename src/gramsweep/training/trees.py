"""The syntactic contexts of the tokens of a sentence."""

from collections.abc import Iterator

from gramsweep.corpus.conllu import NO_HEAD, Sentence
from gramsweep.errors import InputError
from gramsweep.settings.train import TrainSettings

Context = tuple[int, int, str, str]  # Direction, depth, label and form.
TO_ANCESTOR, TO_DESCENDANT = 0, 1
ROOT = "<root>"


def extract_contexts(sentence: Sentence, settings: TrainSettings) -> list[list[Context]]:
    """Return, for each token, its ancestors and descendants within `settings.dependency_depth` arcs."""
    # Index 0 is the root.
    forms = [ROOT, *(map(str.lower, sentence.forms) if settings.normalize_context else sentence.forms)]
    heads = [NO_HEAD, *sentence.heads]
    labels = ["", *("" if label == "_" else label for label in sentence.relations)]
    if settings.projectivize:
        _projectivize_tree(heads, labels, forms)
    contexts: list[list[Context]] = [[] for _ in forms]
    untyped, use_root, max_depth = settings.untyped_deps, settings.use_root, settings.dependency_depth

    def add_context(token: int, direction: int, depth: int, label: str, form: str) -> None:
        if use_root or form != ROOT:
            contexts[token].append((0, 0, "", form) if untyped else (direction, depth, label, form))

    for token in range(1, len(forms)):
        child, depth = token, 1
        while (parent := heads[child]) != NO_HEAD and (depth <= max_depth or not max_depth):
            add_context(token, TO_ANCESTOR, depth, labels[child], forms[parent])
            add_context(parent, TO_DESCENDANT, depth, labels[token], forms[token])
            child, depth = parent, depth + 1
    return contexts[1:]


def _iterate_ancestors(heads: list[int], token: int) -> Iterator[int]:
    while (token := heads[token]) != NO_HEAD:
        yield token


def _projectivize_tree(heads: list[int], labels: list[str], forms: list[str]) -> None:
    """While an arc spans a token that its head does not dominate, lift the shortest such arc, in place."""
    for token, head in enumerate(heads):
        if head != NO_HEAD and not labels[token]:
            raise InputError(f"projectivize needs labels, and the arc to {forms[token]!r} has none; add it")
    lifted = set()
    while True:
        ancestors = [set(_iterate_ancestors(heads, token)) for token in range(len(heads))]
        crossing_arcs = [
            (abs(head - token), token)
            for token, head in enumerate(heads)
            if head > 0
            and heads[head] != NO_HEAD
            and any(head not in ancestors[inner] for inner in range(min(head, token) + 1, max(head, token)))
        ]
        if not crossing_arcs:
            return
        token = min(crossing_arcs)[1]
        if token not in lifted:
            labels[token] += f"|{labels[heads[token]]}"
            lifted.add(token)
        heads[token] = heads[heads[token]]
