"""Prints a random program: PYTHONPATH=test python -m e2e.generator NUMBER [--oracle]."""

import argparse

from e2e.generator.builder import ORACLE, OURS
from e2e.generator.program import draw_program

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("number", type=int)
parser.add_argument("--oracle", action="store_true", help="the text that upstream MLIR gets")
options = parser.parse_args()
print(draw_program(options.number).text(ORACLE if options.oracle else OURS), end="")
