"""The failures that end a run with a message instead of a traceback."""


class BenchError(Exception):
    """A program failed, or gave a wrong answer."""
