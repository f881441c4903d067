"""The Lightning module and the data module of a distillation."""
