"""Write translations a token at a time. Greedy search is beam search with one beam."""

import torch
from torch import Tensor

from vit.nn.attention import Cache
from vit.nn.transformer import END, PAD, START, UNKNOWN, Transformer


@torch.inference_mode()
def search(network: Transformer, source: Tensor, beams: int = 1) -> list[list[int]]:
    """For each padded source, the found tokens with the best mean log-probability. Batch-mates have no effect."""
    limits = (4 * (source != PAD).sum(dim=1) + 20).clamp(max=network.config.max_length)
    memory: Tensor | None
    memory, memory_mask = network.encode(source)
    cache: Cache = {}
    sentences = torch.arange(len(source), device=source.device)  # those that are not finished
    written = source.new_full((len(source), 1, 1), START)  # (sentence, beam, token)
    scores = torch.zeros(len(source), 1, device=source.device)
    results: list[list[int]] = [[] for _ in source]
    while len(sentences):
        position, last = written.shape[-1] - 1, written[..., -1]
        logits = network.decode(last.reshape(-1, 1), memory, memory_mask, cache, position)
        log_probs = logits.float().log_softmax(dim=-1).view(*last.shape, -1)
        log_probs[..., [PAD, START, UNKNOWN]] = -torch.inf
        log_probs[limits[sentences] <= position, :, END + 1 :] = -torch.inf
        ended = (last == END) | (last == PAD)
        log_probs[ended] = -torch.inf
        log_probs[..., PAD] = torch.where(ended, 0, -torch.inf)  # a finished beam keeps its score

        totals = (scores[..., None] + log_probs).flatten(1)
        scores, best = totals.topk(min(beams, totals.shape[1]))
        parents = best // log_probs.shape[-1] + torch.arange(len(last), device=last.device)[:, None] * last.shape[1]
        tokens = (best % log_probs.shape[-1]).masked_fill(scores.isinf(), PAD)
        written = torch.cat([written.flatten(0, 1)[parents], tokens[..., None]], dim=-1)

        done = ((tokens == END) | (tokens == PAD)).all(dim=1) | (limits[sentences] <= position)
        winners = (scores / (written[..., 1:] != PAD).sum(dim=-1))[done].argmax(dim=1)
        for sentence, row in zip(sentences[done].tolist(), written[done, winners].tolist(), strict=True):
            results[sentence] = row[1 : row.index(END) if END in row else 1]
        sentences, written, scores, rows = sentences[~done], written[~done], scores[~done], parents[~done].flatten()
        memory = None
        if beams > 1 or done.any():
            memory_mask = memory_mask[rows]
            cache = {
                attention: (keys.index_select(0, rows), values.index_select(0, rows))
                for attention, (keys, values) in cache.items()
            }
    return results
