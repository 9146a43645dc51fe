"""Inputs for the tests that give `bisect` a random program."""

from e2e.generator.builder import CALLS
from e2e.tensors import save_input


def save_largest_call(program):
    """Writes the inputs of the largest call that the generator drew, and returns their flags."""
    call = max(range(CALLS), key=lambda i: sum(a[i].size for _, a in program.arguments))
    return [
        f"--input={save_input(arrays[call], f'input{i}')}"
        for i, (_, arrays) in enumerate(program.arguments)
    ]
