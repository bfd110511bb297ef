# yaml-language-server: $schema=config.schema.json
# The full softmax compared with a sampled softmax. Each run.json has the duration of each epoch.
corpora:
  text8:
    url: https://mattmahoney.net/dc/text8.zip
    md5: f26f94c5209bc6159618bad4a559ff81
# The full softmax scores every word for every token, so its time grows with target_size.
train: {dims: 100, context: 5, epochs: 2, subwords: none, target_size: 10000}
sweep:
  loss: [softmax, sampled-softmax]
seeds: [1, 2, 3]
benchmarks: [ws353, men, google]
