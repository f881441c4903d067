"""Translate a test set with `Translator`, and with a greedy `torch.nn.Transformer` loop on the same weights.

    python scripts/benchmark_text.py RUN SOURCES REFERENCES

Both run in this process, on the CPU. The peer gets batches of like length and drops finished sentences, as ours does.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sacrebleu
import torch
from measure import print_header, print_machine, print_row
from peers.torch_transformer import as_torch_transformer

import vit
from vit.nn.transformer import END, PAD, START
from vit.text.corpus import read_lines
from vit.text.tokens import padded
from vit.text.translator import Translator


@torch.inference_mode()
def uncached(translator: Translator, peer: torch.nn.Transformer, sentences: list[str]) -> list[str]:
    network, rows = translator.network, translator.vocabulary.encode(sentences)
    results: list[list[int]] = [[] for _ in rows]
    for batch in torch.tensor(list(map(len, rows))).argsort().split(128):
        source = padded([*rows[index], END] for index in batch)
        padding = source == PAD
        memory = peer.encoder(network.embed(source), src_key_padding_mask=padding)
        written = torch.full((len(batch), 1), START)
        while len(batch):
            mask = peer.generate_square_subsequent_mask(written.shape[1])
            tokens = peer.decoder(network.embed(written), memory, mask, memory_key_padding_mask=padding)
            written = torch.cat([written, (tokens[:, -1] @ network.embeddings.T).argmax(dim=1, keepdim=True)], dim=1)
            done = (written[:, -1] == END) | (written.shape[1] > 4 * (~padding).sum(dim=1) + 20)
            for index, row in zip(batch[done], written[done].tolist(), strict=True):
                results[index] = row
            batch, written, memory, padding = batch[~done], written[~done], memory[~done], padding[~done]
    return translator.vocabulary.decode(results)


def timed(work: Callable[[list[str]], list[str]], sentences: list[str]) -> tuple[float, list[str]]:
    started = time.perf_counter()
    translations = work(sentences)
    return time.perf_counter() - started, translations


def main() -> None:
    translator = vit.load_translator(sys.argv[1], device="cpu")
    sources, references = (read_lines(Path(name)) for name in sys.argv[2:])
    programs = {
        "vit, greedy": translator.translate,
        "vit, 4 beams": partial(translator.translate, beams=4),
        "torch.nn.Transformer, greedy": partial(uncached, translator, as_torch_transformer(translator.network)),
    }
    turns = [{name: timed(work, sources) for name, work in programs.items()} for _ in range(3)]
    print_machine()
    print_header(f"{len(sources):,} sentences", "Program", "Seconds", "sacreBLEU")
    for name, (_, translations) in turns[-1].items():
        seconds = statistics.median(turn[name][0] for turn in turns)
        print_row(name, f"{seconds:.2f}", f"{sacrebleu.corpus_bleu(translations, [references]).score:.1f}")


if __name__ == "__main__":
    main()
