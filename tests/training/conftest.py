import random

import pytest
from sweep.experiment import TOPICS

from gramsweep import machine


@pytest.fixture
def many_cpus(monkeypatch):
    """Lets a test start more threads than this machine has CPUs."""
    monkeypatch.setattr(machine, "get_available_cpus", lambda: 64)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Lines on one topic each, with enough filler words that a run uses many streams."""
    rng, path = random.Random(1), tmp_path_factory.mktemp("corpus") / "corpus.txt"
    fillers = ["".join(rng.choices("bdfghjkmnqrtuvxz", k=5)) for _ in range(600)]
    lines = [rng.choices(rng.choice(TOPICS), k=6) + rng.choices(fillers, k=6) for _ in range(2500)]
    path.write_text("".join(" ".join(rng.sample(line, rng.randint(1, 12))) + "\n" for line in lines * 2))
    return path


@pytest.fixture(scope="session")
def treebank(corpus):
    """The same lines, with each word's predecessor as its head."""
    path = corpus.with_name("trees.conllu")
    sentences = (
        "".join(
            f"{index + 1}\t{word}\t_\t_\t_\t_\t{index}\tdep\t_\t_\n"
            for index, word in enumerate(line.split())
        )
        for line in corpus.read_text().splitlines()
    )
    path.write_text("\n".join(sentences))
    return path
