from itertools import product

import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import randomized
from vit.model.architecture import TransformerConfig
from vit.nn.transformer import END, START, UNKNOWN, Transformer
from vit.text.search import search
from vit.text.tokens import padded

SOURCES = st.lists(st.lists(st.integers(4, 6), min_size=1, max_size=5), min_size=1, max_size=4)


def network(seed, max_length):
    config = TransformerConfig(width=16, depth=1, heads=2, vocabulary=7, max_length=max_length, norm="before")
    return randomized(Transformer(config), seed)


def chances(model, source, written):
    return model(torch.tensor([source]), torch.tensor([[START, *written]]))[0].log_softmax(dim=-1)


@given(SOURCES, st.integers(0, 20))
def test_greedy_search_equals_an_uncached_loop(sources, seed):
    model = network(seed, 8)
    for source, found in zip(sources, search(model, padded(sources)), strict=True):
        written = []
        while len(written) < 8:
            last = chances(model, source, written)[-1]
            if (best := max((END, *range(UNKNOWN + 1, 7)), key=last.__getitem__)) == END:
                break
            written.append(best)
        assert found == written


@given(SOURCES, st.integers(0, 20))
def test_a_wide_beam_finds_what_trying_everything_finds(sources, seed):
    model = network(seed, 2)
    everything = [list(row) for length in range(3) for row in product(range(4, 7), repeat=length)]
    for source, found in zip(sources, search(model, padded(sources), beams=20), strict=True):
        means = [chances(model, source, row)[range(len(row) + 1), [*row, END]].mean() for row in everything]
        assert found == everything[torch.stack(means).argmax()]


@given(SOURCES, st.integers(0, 20))
def test_batch_mates_have_no_effect_on_beams(sources, seed):
    model = network(seed, 15)
    assert search(model, padded(sources), 3) == [search(model, padded([source]), 3)[0] for source in sources]
