import random
import shutil

import pytest
from sweep.experiment import FINISHED_CONFIG, TOPICS, Experiment


@pytest.fixture(scope="session")
def topics_text():
    """Each line samples one topic, so the words of a topic must get similar vectors."""
    rng = random.Random(1)
    return "".join(" ".join(rng.choices(rng.choice(TOPICS), k=12)) + "\n" for _ in range(1500))


@pytest.fixture
def experiment(tmp_path, topics_text):
    return Experiment.create(tmp_path / "my experiment", topics_text)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, topics_text):
    """A completed sweep of four runs. Tests that change it use `copied`."""
    experiment = Experiment.create(tmp_path_factory.mktemp("sweep") / "first", topics_text)
    experiment.write_config(**FINISHED_CONFIG)
    stages = {"normalise": 1, "count": 1, "encode": 1, "index_subwords": 1, "report": 1}
    assert experiment.run_jobs() == stages | {"train": 4, "evaluate": 1, "export": 4}
    return experiment


@pytest.fixture
def copied(finished, tmp_path):
    return Experiment(shutil.copytree(finished.directory, tmp_path / "copy"))
