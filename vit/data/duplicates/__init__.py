"""Three levels of sameness between images, and the leakage that follows from them.

1. Identical bytes: `identity` hashes the files.
2. Near-copies, such as edited versions and video frames: `links` reads thumbnails and caches the result of `matching`,
   which takes candidate pairs from `search` and scores them with `alignment`. `groups` connects the links.
   `signatures` recognises the closest of them after the training data is gone.
3. Copies that are safe to delete: `verification` compares near-copies at a higher resolution.
"""
