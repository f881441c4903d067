"""The networks. Read them in this order: patches, positions, attention, encoder, pooling, vit.

Later ideas are rotary, swiglu, projection and text_encoder. The translator adds decoder and transformer.

Shape letters: b batch, n and m tokens, d width, h heads, e a head's width, c colours,
gh and gw the rows and columns of the patch grid, ph and pw the pixels of a patch.
"""
