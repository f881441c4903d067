# vit fit --config cifar10-finetune --out RUN        (other weights: --model.weights small)
#
# Published: 99.0% on the test set for ViT-B/16, by bwconrad/vit-finetune. Not measured here. It needs a GPU.
# Differences from it: weights that were also tuned on ImageNet-1k, not ImageNet-21k alone; AdamW with
# layer-wise decay and label smoothing in place of SGD at 0.01; 2% of train is held out to validate.
trainer:
  max_steps: 5000
  gradient_clip_val: 1.0
model:
  weights: base
  lr: 1.0e-4
  layer_decay: 0.8
  warmup: 500
data:
  download: cifar10
  batch_size: 128
  val_fraction: 0.02
  augmentation: {crop: 0.5}
