# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: 32-true
  logger: false
  callbacks:
  - class_path: tests.train.helpers.StopAt
    init_args:
      batches: 6
      how: limit
  fast_dev_run: false
  max_epochs: 3
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_checkpointing: null
  enable_progress_bar: null
  enable_model_summary: false
  accumulate_grad_batches: 2
  gradient_clip_val: 1.0
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  weights: weights
  preset: S
  architecture: null
  image_size:
  - 16
  - 16
  pad: false
  mimetic: false
  label_smoothing: 0.1
  probe: true
  freeze: 0.5
  layer_decay: 0.8
  lora_rank: 2
  calibrate: true
  optimizer: adamw
  lr: 0.002
  weight_decay: 0.05
  betas:
  - 0.9
  - 0.999
  momentum: 0.95
  warmup: 0.1
  schedule: cosine
  average: 0.9
  compile: false
  checkpoint_activations: false
data:
  root: data
  download: null
  batch_size: 6
  augmentation:
    crop: 0.4
    shift: 0
    flip: true
    colour: true
    warp: true
    randaugment: 1
    magnitude: 9
    erase: 0.0
    mixup: 0.0
    cutmix: 0.0
  repeats: 1
  balance: false
  resolution_ramp:
  - 0.43
  - 0.57
  - 0.71
  - 0.86
  val_fraction: 0.25
  skip_unreadable: false
  cache: null
  workers: null
checkpoint_minutes: 5
