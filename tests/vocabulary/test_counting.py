import multiprocessing
import struct
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep import machine
from gramsweep.corpus import token_counts
from gramsweep.errors import InputError, ResourceError
from gramsweep.kernels.wordtable import WordTable
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.vocabulary import LINE_START, Vocabulary, prepare_training_data

# Word lengths on both sides of the 8-byte and 16-byte boundaries of a table slot.
words = st.builds(
    str.__add__,
    st.sampled_from(["", "x" * 7, "x" * 14, "語" * 12]),
    st.text("ab\x1cé😀", min_size=1, max_size=2),
)
corpora = st.lists(st.lists(words, min_size=1, max_size=30), min_size=1, max_size=20)


def prepare_data(source, threads=None, **options):
    with prepare_training_data(source, TextSettings(), TrainSettings.parse(options), threads=threads) as data:
        return (
            data.vocabulary.words,
            data.vocabulary.counts.tolist(),
            data.vocabulary.total_tokens,
            data.tokens.tolist(),
        )


def count_with_reference(lines, mincount):
    counts = Counter(word for line in lines for word in line)
    kept_words = sorted(
        (word for word in counts if counts[word] >= mincount), key=lambda w: (counts[w], w.encode())
    )[::-1]
    ids = {word: rank for rank, word in enumerate(kept_words)}
    encoded = [[ids[word] for word in line if word in ids] for line in lines]
    tokens = [token + int(LINE_START) * (i == 0) for line in encoded for i, token in enumerate(line)]
    return kept_words, [counts[word] for word in kept_words], counts.total(), tokens


@given(corpora, st.integers(1, 3), st.integers(1, 300), st.sampled_from([1, 2]), st.sampled_from([64, 2**24]))
def test_counts_order_and_ids_agree_with_plain_python(lines, mincount, block, threads, table):
    lines = [*lines, ["a"] * 3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_counts, "BLOCK_BYTES", block)
        patch.setattr(token_counts, "TABLE_BYTES", table)
        assert prepare_data(lines, threads, mincount=mincount) == count_with_reference(lines, mincount)


@pytest.mark.parametrize(
    ("name", "options"), [("none", {"mincount": 2}), ("targetsize", {"target_size": 20})]
)
def test_vocabulary_equals_that_of_finalfrontier(shared, peers, name, options):
    def load_words(path):
        import finalfusion

        return list(finalfusion.load_finalfusion(path).vocab.words)

    expected = peers.call(load_words, shared / f"golden/skipgram-{name}.fifu")
    assert prepare_data(shared / "golden/corpus.txt", **options)[0] == expected


@pytest.mark.parametrize(("size", "kept_words"), [(1, "a"), (2, "a"), (3, "acb"), (4, "acbd"), (9, "acbd")])
def test_target_size_drops_all_words_tied_at_the_boundary(size, kept_words):
    assert prepare_data([list("aaabbccd")], target_size=size)[0] == list(kept_words)


@pytest.mark.parametrize(
    ("options", "hint"), [({}, "lower mincount"), ({"target_size": 1}, "raise target_size")]
)
def test_empty_vocabulary_error_names_the_setting(options, hint):
    with pytest.raises(InputError, match=f"vocabulary is empty.*{hint}"):
        prepare_data([["a", "b"]], **options)


@pytest.mark.parametrize("order", [1, -1])
def test_spilling_preserves_counts(monkeypatch, order):
    monkeypatch.setattr(token_counts, "BLOCK_BYTES", 64)
    monkeypatch.setattr(token_counts, "TABLE_BYTES", 64)
    lines = [["z", *(f"{i}.{j}" for j in range(100))] for i in range(50)]
    assert prepare_data(lines[::order])[:3] == (["z"], [50], 5050)


def test_table_size_is_bounded_with_two_million_unique_ids(monkeypatch):
    sizes, spill_table = [], token_counts.TokenCounter.spill_table
    monkeypatch.setattr(token_counts, "TABLE_BYTES", 2**21)
    monkeypatch.setattr(
        token_counts.TokenCounter,
        "spill_table",
        lambda self, table: (sizes.append(table.nbytes), spill_table(self, table)),
    )
    lines = ([f"w{i % 10}", *map(str, range(i * 1000, i * 1000 + 1000))] for i in range(2000))
    assert prepare_data(lines)[:3] == ([f"w{i}" for i in range(9, -1, -1)], [200] * 10, 2_002_000)
    assert max(sizes) <= 4 * token_counts.TABLE_BYTES


def test_oversized_vocabulary_raises_resource_error(monkeypatch):
    monkeypatch.setattr(machine, "get_available_memory", lambda: 10**7)
    with pytest.raises(ResourceError, match=r"needs 0\.\d+ GB .* raise mincount"):
        prepare_data([map(str, range(300_000))], mincount=1)


def test_counts_have_64_bits(tmp_path):
    table = WordTable()
    for word, count in [(b"a", 3 * 10**9), (b"b", 2 * 10**9), (b"a", 3 * 10**9)]:
        table.merge_records(struct.pack("=qq", count, 1) + word)
    table.add_tokens(b"a b\n")
    Vocabulary(table.get_keys(0), table.get_values(), 8 * 10**9 + 2).save(tmp_path / "v")
    stored = Vocabulary.load(tmp_path / "v")
    assert dict(zip(stored.words, stored.counts, strict=True)) == {"a": 6 * 10**9 + 1, "b": 2 * 10**9 + 1}
    assert (stored.total_tokens, stored.counts.dtype) == (8 * 10**9 + 2, np.int64)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_result_is_equal_in_concurrent_threads_and_in_a_forked_child():
    lines = [[f"w{i * j % 997}" for j in range(100)] for i in range(1000)]
    expected = count_with_reference(lines, 5)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(prepare_data, [lines] * 3)) == [expected] * 3
    child = multiprocessing.get_context("fork").Process(target=lambda: exit(prepare_data(lines) != expected))
    child.start()
    child.join()
    assert child.exitcode == 0


def test_temporary_directory_has_no_entry_that_a_kill_would_leave(tmp_path, monkeypatch):
    listings, create_file = [], tempfile.TemporaryFile

    def list_and_create_file(*arguments, **options):
        listings.append(list(tmp_path.iterdir()))
        return create_file(*arguments, **options)

    # Every pass, and every count, creates a temporary file while the files of the previous one are open.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", list_and_create_file)
    text = TextSettings(deduplicate=True, phrases=1)
    with prepare_training_data([["a", "b"] * 20], text, TrainSettings()) as data:
        listings.append(list(tmp_path.iterdir()))
        assert data.vocabulary.words == ["a_b"]
    assert len(listings) > 3
    assert not any(listings)
