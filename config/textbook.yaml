# yaml-language-server: $schema=config.schema.json
# The textbook model: the most frequent words, no subsampling, uniform negatives, no subwords.
# tests/reference.py implements the same model in NumPy.
corpora:
  text8:
    url: https://mattmahoney.net/dc/text8.zip
    md5: f26f94c5209bc6159618bad4a559ff81
train:
  target_size: 10000
  zipf: 0
  discard: 1
  subwords: none
  dims: 100
  context: 2
  epochs: 5
  watch_neighbours: true
benchmarks: [ws353, google]
