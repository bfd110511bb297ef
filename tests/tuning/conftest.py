import random
from itertools import combinations

import pytest
from sweep.experiment import TOPICS, Experiment


@pytest.fixture
def experiment(tmp_path):
    """Each line samples one topic, and a pair is rated by whether its words share a topic."""
    rng = random.Random(1)
    text = "".join(" ".join(rng.choices(rng.choice(TOPICS), k=12)) + "\n" for _ in range(400))
    experiment = Experiment.create(tmp_path / "my experiment", text)
    words = [word for topic in TOPICS for word in topic[:4]]
    rows = [f"{a}\t{b}\t{8 * (a[:3] == b[:3]) + rng.random():.2f}\n" for a, b in combinations(words, 2)]
    (experiment.directory / "pairs.tsv").write_text("".join(rows))
    return experiment
