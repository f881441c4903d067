"""Print the three likeliest classes of each image: python scripts/classify.py assets/"""

import sys

import vit

classifier = vit.load("small")
for result in classifier.stream(sys.argv[1:], top_k=3):
    guesses = [f"{prediction.label} ({prediction.score:.0%})" for prediction in result.predictions]
    print(f"{result.path}: {result.error or '; '.join(guesses)}")
