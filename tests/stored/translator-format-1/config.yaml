# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: cpu
  strategy: auto
  devices: auto
  num_nodes: 1
  precision: 32-true
  logger: false
  callbacks:
  - class_path: tests.train.helpers.StopAt
    init_args:
      batches: 55
      how: limit
  fast_dev_run: false
  max_epochs: 30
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
  accumulate_grad_batches: 1
  gradient_clip_val: null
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
  weights: null
  preset: base
  architecture:
    width: 8
    depth: 1
    heads: 2
    max_length: 8
    mlp_ratio: 1
    dropout: 0
    norm: before
  tokenizer: word
  word_vectors: null
  label_smoothing: 0.1
  optimizer: adamw
  lr: 0.05
  weight_decay: 0.05
  betas:
  - 0.9
  - 0.999
  momentum: 0.95
  warmup: 0.05
  schedule: cosine
  average: 0.0
  compile: false
  checkpoint_activations: false
data:
  root: text
  source: fr
  target: en
  train: train
  val: val
  test: test
  batch_size: 4
  skip_unusable: false
checkpoint_minutes: 5
