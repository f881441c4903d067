"""Draw the README's attention map: python scripts/draw_attention.py"""

from pathlib import Path

import vit

ASSETS = Path(__file__).parents[1] / "assets"
vit.explain(vit.load(), ASSETS / "coffee.png").picture().save(ASSETS / "attention.jpg", quality=88)
