"""The models, and inputs for them. `python -m zoo.models NAME...` prints their paths."""

import importlib
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parents[2] / "build/models"

Inputs = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Sizes:
    batch: int
    length: int = 0
    # Of the keys and values that are there already.
    past: int = 0


@dataclass(frozen=True)
class Model:
    # Of its function in `exports`.
    name: str
    title: str
    inputs: tuple[str, ...]
    # The first is timed.
    sizes: tuple[Sizes, ...]
    is_quantised: bool = False
    rounds_activations: bool = False

    @property
    def decodes(self) -> bool:
        return self.sizes[0].past > 0

    def loosen(self, tolerance: float, expected: NDArray[Any]) -> float:
        """Where activations are rounded, ONNX Runtime's own results move by 3% of the largest when
        its inputs do by a millionth."""
        return 0.1 * float(abs(expected).max()) if self.rounds_activations else tolerance

    def fetch(self) -> Path:
        """Exports it the first time."""
        path = FOLDER / f"{self.name}.onnx"
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial.onnx")
            partial.unlink(missing_ok=True)
            getattr(importlib.import_module("zoo.exports"), self.name)(partial)
            partial.replace(path)
        return path

    def draw_inputs(self, sizes: Sizes) -> Inputs:
        random = np.random.default_rng(0)
        tokens = sizes.batch, sizes.length

        def draw(name: str) -> NDArray[Any]:
            if name == "attention_mask":
                # All but the first row end in padding.
                return (
                    np.arange(sizes.length) < sizes.length - np.arange(sizes.batch)[:, None]
                ).astype(np.int64)
            if name.endswith("_ids"):
                return random.integers(0, 2 if name == "token_type_ids" else 30000, tokens)
            shape = (3, 224, 224) if name == "pixels" else (12, sizes.past, 64)
            return random.standard_normal((sizes.batch, *shape), np.float32)

        return {name: draw(name) for name in self.inputs}


TEXTS = Sizes(1, 128), Sizes(3, 17), Sizes(1, 1)
IMAGES = Sizes(1), Sizes(3)
STEPS = Sizes(1, 1, 128), Sizes(1, 20, 0), Sizes(2, 3, 7)
CACHES = tuple(f"past_{kind}_{i}" for i in range(12) for kind in ("keys", "values"))
MODELS = {
    model.name: model
    for model in (
        Model(
            "minilm", "all-MiniLM-L6-v2", ("input_ids", "attention_mask", "token_type_ids"), TEXTS
        ),
        Model("bert", "BERT-base", ("input_ids", "attention_mask"), TEXTS),
        Model("resnet18", "ResNet-18", ("pixels",), IMAGES),
        Model("resnet50", "ResNet-50", ("pixels",), IMAGES),
        Model("mobilenet", "MobileNetV2", ("pixels",), IMAGES),
        Model("vit", "ViT-base", ("pixels",), IMAGES),
        Model("gpt2", "GPT-2", ("input_ids", *CACHES), STEPS),
        Model("gpt2_4bit", "GPT-2, 4 bits", ("input_ids", *CACHES), STEPS, is_quantised=True),
        Model(
            "gpt2_4bit_bytes",
            "GPT-2, 4 bits by 8",
            ("input_ids", *CACHES),
            STEPS,
            is_quantised=True,
            rounds_activations=True,
        ),
    )
}

if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(MODELS[wanted].fetch())
