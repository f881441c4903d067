# vit fit --config cifar10-quick --out RUN
#
# Tuned on a validation split, for two CPU cores. docs/benchmarks.md has its score and its time.
# At equal time, 4 blocks of width 96 beat 6 of width 64 by 2 points, and the resolution ramp gains 4. Whitened patches
# and a momentum of 0.85 instead of 0.95 gain 1 each. It uses ReLU because GELU takes 10% of a step without bf16.
# torch.compile gains nothing on a CPU.
trainer:
  max_epochs: 26
model:
  image_size: 32
  architecture: {patch_size: 4, width: 96, depth: 4, heads: 3, mlp_ratio: 2, activation: relu, pooling: mean}
  mimetic: true
  optimizer: muon
  lr: 1.2e-2
  betas: [0.9, 0.95]
  momentum: 0.85
  warmup: 0.03
  schedule: linear
data:
  download: cifar10
  batch_size: 256
  val_fraction: 0.02
  resolution_ramp: [0.5, 0.5, 0.75, 0.75, 0.75, 0.75, 1.0]
  augmentation: {crop: 1, shift: 2}
