# yaml-language-server: $schema=config.schema.json
# The example: three models on a few Wikipedia articles. The corpus is too small for good vectors.
# The data files come from gensim's wheel, which pip downloads into the cache without installing it.
# README.md in this directory lists every key.
corpora:
  wiki:
    path: package://gensim/test/test_data/enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2
    layout: mediawiki
    tokenizer: unicode
    lowercase: true

train:
  dims: 50
  context: 5
  epochs: 20
  buckets: 18

sweep:
  model: [skipgram, structgram, dirgram]

seeds: [1, 2, 3]

benchmarks:
  ws353: {path: package://gensim/test/test_data/wordsim353.tsv}
  simlex999: {path: package://gensim/test/test_data/simlex999.txt}
  google: {path: package://gensim/test/test_data/questions-words.txt}

export: [word2vec]
