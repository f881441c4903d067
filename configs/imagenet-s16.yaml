# vit fit --config imagenet-s16 --data.root IMAGENET --out RUN
#
# Published: 76.5% top-1, by google-research/big_vision's ViT-S/16 at 90 epochs. Not measured here.
# A step is 1,024 images on any number of devices. It is accumulated only as far as their memory needs.
# Differences from it: torchvision's RandAugment operations; mixup draws for each image, not each batch; a
# linear head; normal(0.02) starting weights; ImageNet's mean and deviation; bicubic resizing; all of train is
# trained on, so the validation split picks the checkpoint.
global_batch_size: 1024
trainer:
  max_epochs: 90
  gradient_clip_val: 1.0
model:
  preset: S
  architecture: {pooling: mean, positions: sincos}
  lr: 1.0e-3
  weight_decay: 0.1 # big_vision's 1e-4 is not multiplied by the learning rate, and torch's is
  warmup: 10000
  label_smoothing: 0.0
data:
  cache: false
  # big_vision's magnitude 10 is the top of its scale, as 30 is of torchvision's
  augmentation: {crop: 0.05, randaugment: 2, magnitude: 30, mixup: 0.2}
