"""Translation with the encoder-decoder Transformer. It needs the `text` extra."""
