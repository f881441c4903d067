"""The transformers pipeline: MODEL PHOTO."""

import sys

from transformers import pipeline

print(pipeline("image-classification", model=sys.argv[1], device="cpu")(sys.argv[2])[0]["label"])
