"""Export a model, and optimize it for this machine."""
