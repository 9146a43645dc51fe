"""Pairs the functions of a file in programs/ with NumPy functions that say what they compute."""

import re
from pathlib import Path

import numpy as np

from e2e.cases import Call, Case, Group, seeded
from e2e.tensors import Expected, TensorType, random_values, widen

SIGNATURE = re.compile(r"func\.func @(\w+)\((.*?)\)\s*->(.*?)\{", re.S)


class ProgramFile:
    """The file's parts are split by `// -----`, and each has one public function."""

    def __init__(self, name):
        self.name = name
        text = (Path(__file__).parent / "programs" / f"{name}.mlir").read_text()
        self.parts = {SIGNATURE.search(part)[1]: part for part in text.split("// -----\n")}
        self.cases = {}

    def case(self, *shapes, absolute=0.0, relative=0.0, prepare=None):
        """Decorates the reference of the function of its name, which takes widened inputs.

        Each of `shapes` is a call, and lists the `?` sizes of the arguments in order. `prepare`
        changes the random inputs.
        """

        def register(reference):
            name = reference.__name__
            signature = SIGNATURE.search(self.parts[name])
            arguments, results = (TensorType.find_all(text) for text in signature.groups()[1:])

            def call(dynamic_sizes):
                rng, sizes = seeded(name, dynamic_sizes), iter(dynamic_sizes)
                inputs = [
                    random_values(
                        rng, [next(sizes) if s is None else s for s in t.shape], t.element
                    )
                    for t in arguments
                ]
                if prepare:
                    pairs = zip(prepare(*inputs), inputs, strict=True)
                    inputs = [np.asarray(new).astype(old.dtype) for new, old in pairs]
                with np.errstate(all="ignore"):
                    values = reference(*map(widen, inputs))
                pairs = zip(values if len(results) > 1 else [values], results, strict=True)
                return Call(inputs, [Expected(v, t.element, absolute, relative) for v, t in pairs])

            self.cases[name] = Case(
                name, lambda: self.parts[name], lambda: map(call, shapes or [()])
            )
            return reference

        return register

    def group(self, kernel=None):
        assert set(self.cases) == set(self.parts), "a function has no reference"
        return Group(self.name, list(self.cases.values()), kernel)
