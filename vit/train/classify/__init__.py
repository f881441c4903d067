"""Training an image classifier, from scratch or from stored weights."""
