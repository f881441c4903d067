# vit fit --config imagenet-deit-b16 --data.root IMAGENET --out RUN
#
# Published: 81.8% top-1, by facebookresearch/deit's DeiT-B at 300 epochs. Not measured here.
# A step is 1,024 images on any number of devices. It is accumulated only as far as their memory needs.
# Differences from it: torchvision's RandAugment at about the same strength, one operation an image, for timm's
# two at even odds; mixup and CutMix draw for each image, not each batch; the rate changes by step, not by epoch,
# and ends at 0; gradients are clipped; the validation split picks the checkpoint.
global_batch_size: 1024
trainer:
  max_epochs: 300
  gradient_clip_val: 5.0
model:
  preset: B
  architecture: {drop_path: 0.1}
  lr: 1.0e-3 # 5e-4 x 1,024 / 512
  weight_decay: 0.05
  warmup: 6255 # 5 epochs
data:
  repeats: 3
  cache: false
  # timm's magnitude 9 is out of 10, and torchvision's scale runs to 30
  augmentation: {crop: 0.08, randaugment: 1, magnitude: 27, erase: 0.25, mixup: 0.8, cutmix: 1.0}
