"""Seeds for each place in a run, so that no generator's state needs saving."""

import numpy as np


def seed_of(*place: int) -> int:
    return int(np.random.SeedSequence(place).generate_state(1)[0])
