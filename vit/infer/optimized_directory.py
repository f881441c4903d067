"""The directory that `vit optimize` writes. Nothing else knows the names of its files."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from vit.errors import VitError
from vit.infer.cascade import Cascade, Stage
from vit.infer.openvino_network import NetworkFiles, OpenVINONetwork
from vit.infer.reference_input import ReferenceInput
from vit.model.unknown import UnknownRule
from vit.storage import formats
from vit.storage.model_config import dump_config, parse_config
from vit.weights.locate import OPTIMIZED


@dataclass(frozen=True)
class OptimizedDirectory:
    path: Path

    @property
    def _manifest(self) -> Path:
        return self.path / OPTIMIZED

    @property
    def _reference_file(self) -> Path:
        return self.path / "probe.npz"

    @property
    def _rules_file(self) -> Path:
        return self.path / "unknown.json"

    def network_file(self, name: str) -> Path:
        """OpenVINO writes the weights beside it, as a `.bin`."""
        return self._manifest.with_name(f"{name}.xml")

    def write(self, cascade: Cascade, report: Mapping[str, object]) -> None:
        """Complete a directory that holds the cascade's networks. The networks of other candidates are deleted."""
        names = [stage.network for stage in cascade.stages]
        for file in list(self.path.iterdir()):
            if file.suffix in (".xml", ".bin") and file.stem not in names:
                file.unlink()
        references = [network.reference for network in cascade.networks]
        expected = [np.asarray(reference.expected) for reference in references]
        tolerances = [reference.tolerance for reference in references]
        np.savez(self._reference_file, *expected, pixels=references[0].pixels, tolerances=tolerances)
        if rule := cascade.config.unknown:
            stage_rules = [stage_rule and stage_rule.to_stored() for stage_rule in cascade.rules]
            self._rules_file.write_text(json.dumps({"model": rule.encode_arrays(), "stages": stage_rules}))
        manifest = {
            "stages": list(map(asdict, cascade.stages)),
            "files": {file.name: file.stat().st_size for file in sorted(self.path.iterdir())},
            "report": report,
            "model": json.loads(dump_config(cascade.config, arrays=False)),
        }
        self._manifest.write_text(formats.OPTIMIZED.dumps(manifest), encoding="utf-8")

    def open(self, lazy: bool = False) -> Cascade:
        """With `lazy`, a network is read only if it must be compiled; if its files have changed by then, it stops."""
        stored = formats.OPTIMIZED.parse(self._manifest.read_bytes())
        for name, size in stored["files"].items():  # or a run could fail hours in, at its first hard image
            if not (file := self._manifest.with_name(name)).is_file() or file.stat().st_size != size:
                raise VitError(f"its {name} is missing or truncated")
        stages = [Stage(**stage) for stage in stored["stages"]]
        if not stages:
            raise VitError(f"its {OPTIMIZED} names no network")
        arrays, rules = self._read_rules() if stored["model"].get("unknown") else (None, [None] * len(stages))
        config = parse_config(json.dumps(stored["model"]), arrays=arrays)
        references = (
            self._read_references()
            if self._reference_file.name in stored["files"]
            else [ReferenceInput.generate(config.preprocessing.size)] * len(stages)
        )
        networks = []
        for stage, reference in zip(stages, references, strict=True):
            files = NetworkFiles(self.network_file(stage.network))
            if not lazy:
                files.read()
            networks.append(OpenVINONetwork(files, reference, stage.bf16))
        return Cascade(config, stages, networks, rules)

    def _read_rules(self) -> tuple[str, list[UnknownRule | None]]:
        stored = json.loads(self._rules_file.read_bytes())
        return stored["model"], [UnknownRule.from_stored(**rule) for rule in stored["stages"]]

    def _read_references(self) -> list[ReferenceInput]:
        from zipfile import BadZipFile

        try:
            with np.load(self._reference_file) as stored:
                tolerances = enumerate(stored["tolerances"].tolist())
                return [
                    ReferenceInput(stored["pixels"], stored[f"arr_{index}"], tolerance)
                    for index, tolerance in tolerances
                ]
        except BadZipFile as error:
            raise VitError(f"its {self._reference_file.name} is damaged") from error
