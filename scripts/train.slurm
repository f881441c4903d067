#!/usr/bin/env bash
# ViT-S/16 on ImageNet, on 2 nodes of 8 GPUs:  sbatch scripts/train.slurm IMAGENET RUN
#
# RUN must be on a disk that all nodes share. Five minutes before the time limit, SLURM sends SIGUSR1. The run then
# saves and requeues this job, whose next start continues from that step. This file has not been run on a cluster.
#SBATCH --job-name=vit
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=12
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  vit fit --config imagenet-s16 --data.root "$1" --out "$2" --auto-resume --model.compile true
