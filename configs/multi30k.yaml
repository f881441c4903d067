# vit text fit --config multi30k --data.root MULTI30K --out RUN
#
# French to English, on the image captions of Multi30k (Elliott and others). See docs/benchmarks.md for its score.
trainer:
  max_epochs: 6
model:
  architecture: {width: 192, depth: 2, heads: 4, mlp_ratio: 3, norm: before, dropout: 0.1, vocabulary: 4000}
  optimizer: muon
  lr: 5.0e-3
  betas: [0.9, 0.98]
  schedule: linear
data:
  source: fr
  target: en
  test: test_2016_flickr
  batch_size: 128
