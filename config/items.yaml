# yaml-language-server: $schema=config.schema.json
# Which model and noise distribution best predict the next item of a session?
# Both tables have one row per event, as CSV, TSV or Parquet. They must not share sessions.
corpora:
  sessions:
    path: data/train.csv
    group_column: session_id
    token_column: item_id
    order_column: timestamp
# Item ids have no meaningful character n-grams, and the default `discard` removes most of a small catalogue.
train: {dims: 64, context: 3, epochs: 15, subwords: none, discard: 1.0e-2}
sweep:
  model: [skipgram, dirgram]
  # A negative power samples rare items as negatives more often than popular ones.
  noise_power: [-0.5, 0, 0.75]
seeds: [1, 2, 3]
benchmarks:
  held-out:
    task: next_item
    path: data/test.csv
    group_column: session_id
    token_column: item_id
    order_column: timestamp
