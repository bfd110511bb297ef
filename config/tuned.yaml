# yaml-language-server: $schema=config.schema.json
# Three models on text8, each tuned with the same budget before they are compared (docs/tuning.md).
corpora:
  text8:
    url: https://mattmahoney.net/dc/text8.zip
    md5: f26f94c5209bc6159618bad4a559ff81
train: {dims: 100, epochs: 2, subwords: none}
sweep:
  model: [skipgram, structgram, dirgram]
tune:
  trials: 18              # for each model
  objective: [men, msr]   # the mean of their validation scores
  space:                  # few negative samples keep the trials short
    lr: {low: 0.03, high: 0.4, log: true}
    context: {low: 1, high: 12}
    ns: {low: 1, high: 6, log: true}
    discard: {low: 0.00003, high: 0.003, log: true}
seeds: [1, 2, 3, 4, 5]
benchmarks: [ws353, simlex999, men, rw, google, msr]
