# vit fit --config cifar10-gpu --out RUN
#
# Not measured or tuned: cifar10-quick's method on the published recipe's network, as scripts/benchmark_gpu.py runs it.
# One resolution keeps one shape, so the step is compiled once and replayed as a CUDA graph.
trainer:
  max_epochs: 60
model:
  image_size: 32
  architecture: {patch_size: 4, width: 192, depth: 9, heads: 6, mlp_ratio: 2, pooling: mean}
  mimetic: true
  optimizer: muon
  lr: 4.0e-3
  betas: [0.9, 0.95]
  schedule: linear
  compile: reduce-overhead
data:
  download: cifar10
  batch_size: 512
  val_fraction: 0.02
  augmentation: {crop: 1, shift: 4, erase: 0.25, mixup: 0.4, cutmix: 1.0}
