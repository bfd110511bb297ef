"""Each sweep goes from one config to verdicts on a task of the user's."""

import random

import yaml
from sweep.experiment import TOPICS


def write_config(experiment, **config):
    config |= {"seeds": [1, 2], "report": {"perplexities": []}}
    (experiment.directory / "sweep.yaml").write_text(yaml.safe_dump(config))


def read_verdicts(experiment):
    return {row["benchmark"]: row[row["verdict"]] for row in experiment.read_table("comparisons")}


def test_sessions_table_is_judged_by_next_item_and_a_custom_metric(experiment):
    rng = random.Random(0)
    for name, session_count in (("sessions.csv", 1500), ("held-out.csv", 100)):
        starts = [rng.randrange(60) for _ in range(session_count)]
        rows = [
            f"{name}{session},Shoe {(start + step) % 60},2026-01-0{step + 1}\n"
            for session, start in enumerate(starts)
            for step in range(6)
        ]
        (experiment.directory / name).write_text(
            "session,product,day\n" + "".join(rng.sample(rows, len(rows)))
        )
    metric = experiment.directory / "metric.py"
    metric.write_text(
        "def score_items(model):\n"
        "    return {n: model.similarity(f'Shoe {n}', f'Shoe {n + 2}') for n in range(50)}\n"
    )
    columns = {"group_column": "session", "token_column": "product", "order_column": "day"}
    write_config(
        experiment,
        corpora={"clicks": {"path": "sessions.csv", "layout": "table", **columns}},
        train={"dims": 16, "epochs": 10, "context": 1, "discard": 1, "subwords": "none"},
        sweep={"lr": [0.00001, 0.05]},
        benchmarks={
            "next": {"task": "next_item", "path": "held-out.csv", "k": 2, **columns},
            "mine": {"task": "custom", "function": "metric.py:score_items"},
        },
    )
    assert experiment.run_jobs()["train"] == 4
    verdicts = read_verdicts(experiment)
    assert verdicts.keys() == {"next", "mine"} and all("0.05" in winner for winner in verdicts.values())
    rows = [row for row in experiment.read_table("scores") if row["metric"] == "hit_rate"]
    assert max(float(row["score"]) for row in rows) > 0.9 > 0.1 > float(rows[0]["popularity"])

    metric.write_text(metric.read_text().replace("model.similarity", "-model.similarity"))
    assert experiment.run_jobs() == {"evaluate": 1, "report": 1}
    assert read_verdicts(experiment)["mine"] != verdicts["mine"]


def test_raw_text_is_judged_by_labelled_documents(experiment, topics_text):
    lines = [line.capitalize().replace(" ", ", ", 1) + "." for line in topics_text.splitlines()]
    (experiment.directory / "raw.txt").write_text("\n".join(lines))
    rows = [f'"{word.title()}!",{topic[0]}\n' for topic in TOPICS for word in topic]
    (experiment.directory / "documents.csv").write_text("text,label\n" + "".join(rows))
    write_config(
        experiment,
        corpora={"prose": {"path": "raw.txt", "tokenizer": "unicode", "lowercase": True}},
        train={"dims": 16, "epochs": 5, "context": 3, "discard": 1, "subwords": "none"},
        sweep={"lr": [0.00001, 0.05]},
        benchmarks={"topics": {"task": "classification", "path": "documents.csv"}},
    )
    assert experiment.run_jobs()["train"] == 4
    assert "0.05" in read_verdicts(experiment)["topics"]
    assert "Random word vectors" in (experiment.directory / "results/report.html").read_text()
