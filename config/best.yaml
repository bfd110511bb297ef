# yaml-language-server: $schema=config.schema.json
# Settings tuned on 17 million words of English; docs/recipes.md describes the search.
corpora:
  mine: {path: data/corpus.txt, tokenizer: unicode, lowercase: true}
train:
  model: dirgram
  context: 5
  epochs: 10
  ns: 10
  subwords: ngrams
  minn: 4
  add_context: 0.5
  center: true
benchmarks: [ws353, simlex999, men, rw, google]
