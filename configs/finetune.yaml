# vit finetune DATA --out RUN
#
# Measured: see docs/benchmarks.md. `vit finetune` also plans the weights, framing, frozen blocks, epochs, batch, rate,
# validation share and balance from the data. The values of those below serve `vit fit --config finetune`.
trainer:
  devices: 1 # batches this small gain nothing from more
  max_epochs: 3
  gradient_clip_val: 1.0
model:
  weights: small
  probe: true
  calibrate: true
  lr: 2.0e-4
  layer_decay: 0.8
  warmup: 0.1
data:
  batch_size: 16
  # Most steps are cheap, and the last are near the final size. Crops magnify, so things look as large as in use.
  resolution_ramp: [0.43, 0.57, 0.71, 0.86]
  augmentation: {crop: 0.4, randaugment: 1}
