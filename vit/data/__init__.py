"""Labelled images: where they are, how they are split, cached, batched and augmented."""
