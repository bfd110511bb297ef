# yaml-language-server: $schema=config.schema.json
# Three models on text8: the first 100 MB of a cleaned English Wikipedia, as one line.
corpora:
  text8:
    url: https://mattmahoney.net/dc/text8.zip
    md5: f26f94c5209bc6159618bad4a559ff81
train: {epochs: 3}
sweep:
  model: [skipgram, structgram, dirgram]
seeds: [1, 2, 3]
benchmarks: [ws353, simlex999, men, rw, google, msr, bats]
