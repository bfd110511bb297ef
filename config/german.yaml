# yaml-language-server: $schema=config.schema.json
# Do subwords help in German, where compounds and inflection make many words rare or out of vocabulary?
corpora:
  german: {path: data/german.txt, tokenizer: unicode, lowercase: true}
train: {dims: 100, epochs: 10}
sweep:
  subwords: [none, ngrams]
seeds: [1, 2, 3]
benchmarks:
  # With `zero`, a word without a vector gets similarity 0; by default its pair is skipped.
  gur350: {unknown: zero}
  zg222: {unknown: zero}
  de-simlex999: {}
  de-syntactic: {}
report:
  words: [haustür, gartenpforte, unfreundlichkeit]
