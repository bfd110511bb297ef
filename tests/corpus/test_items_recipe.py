import numpy as np
import pandas as pd
import yaml
from click.testing import CliRunner
from sweep.experiment import Experiment

import gramsweep
from gramsweep.cli import main


def create_sessions(rng, session_count):
    """Each session visits consecutive items of a catalogue of 100, and the rows are shuffled."""
    steps = np.tile(np.arange(6), session_count)
    sessions = np.repeat(np.arange(session_count), 6)
    items = (rng.integers(100, size=session_count)[sessions] + steps) % 100
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "h")
    frame = pd.DataFrame(
        {"session_id": sessions, "item_id": [f"Item {item}" for item in items], "timestamp": times}
    )
    return frame.sample(frac=1, random_state=rng)


def test_items_recipe_predicts_the_next_item(tmp_path):
    assert CliRunner().invoke(main, ["init", str(tmp_path), "--recipe", "items"]).exit_code == 0
    rng = np.random.default_rng(0)
    (tmp_path / "data").mkdir()
    create_sessions(rng, 1000).to_csv(tmp_path / "data/train.csv")
    create_sessions(rng, 100).to_csv(tmp_path / "data/test.csv")
    config = yaml.safe_load((tmp_path / "config/config.yaml").read_text())
    config |= {"seeds": [1], "sweep": {"noise_power": [-0.5]}, "report": {"perplexities": []}}
    (tmp_path / "config/config.yaml").write_text(yaml.safe_dump(config))
    experiment = Experiment(tmp_path)
    experiment.run_jobs()
    [hit_rate] = [row for row in experiment.read_table("scores") if row["metric"] == "hit_rate"]
    assert float(hit_rate["score"]) > 0.9
    assert float(hit_rate["popularity"]) < 0.2
    [model_path] = experiment.find_models().values()
    assert set(gramsweep.load(model_path).words) == {f"Item {item}" for item in range(100)}
