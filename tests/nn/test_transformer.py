import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from scripts.peers.torch_transformer import as_torch_transformer
from tests.helpers import randomized
from vit.model.architecture import TransformerConfig
from vit.nn.transformer import PAD, Transformer

SHAPE = {"width": 16, "depth": 2, "heads": 4, "vocabulary": 12, "norm_eps": 1e-5}
NETWORK = randomized(Transformer(TransformerConfig(**SHAPE)))
SENTENCES = st.lists(st.integers(1, 11), min_size=2, max_size=9).map(lambda row: torch.tensor([row]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("norm", ["after", "before"])
def test_it_matches_torchs_transformer(norm):
    network = randomized(Transformer(TransformerConfig(**SHAPE, norm=norm)))
    reference = as_torch_transformer(network)
    source, target = torch.tensor([[4, 5, 6, 7, 2], [8, 9, 2, PAD, PAD]]), torch.tensor([[1, 6, 7, 8], [1, 9, 4, 5]])
    masks = {"src_key_padding_mask": source == PAD, "memory_key_padding_mask": source == PAD}
    tokens = network.embed(source), network.embed(target)
    expected = reference(*tokens, tgt_mask=reference.generate_square_subsequent_mask(4), **masks) @ network.embeddings.T
    torch.testing.assert_close(network(source, target), expected, atol=1e-5, rtol=0)
    assert not torch.allclose(network(source, target), reference(*tokens, **masks) @ network.embeddings.T, atol=1e-2)


def test_the_default_is_the_papers_base():
    with torch.device("meta"):
        network = Transformer(TransformerConfig())
    assert (len(network.encoder.blocks), len(network.decoder.blocks), network.config.norm) == (6, 6, "after")
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(65e6, rel=0.04)


@given(SENTENCES, SENTENCES, SENTENCES, st.integers(1, 4))
def test_later_tokens_and_padding_change_nothing(source, target, later, padding):
    longer = NETWORK(nn.functional.pad(source, (0, padding), value=PAD), torch.cat([target, later], dim=1))
    torch.testing.assert_close(longer[:, : target.shape[1]], NETWORK(source, target), atol=1e-5, rtol=0)


@given(SENTENCES, SENTENCES, st.integers(1, 3))
def test_cached_decoding_equals_uncached(source, target, step):
    (memory, mask), cache = NETWORK.encode(source), {}
    parts = [
        NETWORK.decode(target[:, start : start + step], None if start else memory, mask, cache, start)
        for start in range(0, target.shape[1], step)
    ]
    torch.testing.assert_close(torch.cat(parts, dim=1), NETWORK(source, target), atol=1e-5, rtol=0)
