"""Where a model is wrong, where it looks, and which images are alike."""
