# vit fit --config cifar100 --out RUN
#
# Published: 73.8% on the test set, by aanna0701/SPT_LSA_ViT's plain ViT. Not measured here. It needs a GPU.
# Differences from it: RandAugment in place of AutoAugment; reflected, not black, edges in the shifts; every
# image, not half of the batches, is mixed; erasing is smaller, and with noise; ImageNet's mean and deviation;
# 2% of train is held out to validate.
trainer:
  max_epochs: 100
model:
  image_size: 32
  architecture: {patch_size: 4, width: 192, depth: 9, heads: 12, mlp_ratio: 2, drop_path: 0.1}
  lr: 1.0e-3
  weight_decay: 0.05
  warmup: 0.1
data:
  download: cifar100
  batch_size: 128
  repeats: 3
  val_fraction: 0.02
  augmentation: {crop: 1, shift: 4, randaugment: 2, erase: 0.25, mixup: 1.0, cutmix: 1.0}
