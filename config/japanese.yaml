# yaml-language-server: $schema=config.schema.json
# Skipgram compared with CBOW on unsegmented Japanese. Needs the `japanese` extra and Python 3.14.
corpora:
  japanese: {path: data/japanese.txt, tokenizer: japanese, split_sentences: true}
train:
  dims: 100
  context: 5
  epochs: 5
  subwords: none
  loss: sampled-softmax
  ns: 5
  optimizer: adam
  lr: 0.01
sweep:
  model: [skipgram, cbow]
seeds: [1, 2, 3]
benchmarks: [ja-verb, ja-adj, ja-noun, ja-adv]
report:
  words: [先生, 東京, 猫]
  perplexities: [5, 30, 50]
