"""Modules that are compiled once for all the tests of the commands."""

import functools

import pytest

from cli.helpers import IDENTITIES, MATMUL, assert_error


@pytest.fixture(autouse=True)
def _work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def compile_text(stepwell, tmp_path_factory):
    @functools.cache
    def compile_text(text):
        path = tmp_path_factory.mktemp("module") / "module.swm"
        stepwell("compile", "-", "-o", path, input=text)
        return path

    return compile_text


@pytest.fixture(scope="session")
def matmul_module(compile_text):
    return compile_text(MATMUL)


@pytest.fixture
def matmul_program(tmp_path):
    path = tmp_path / "matmul.mlir"
    path.write_text(MATMUL)
    return path


@pytest.fixture(scope="session")
def call(stepwell_run, compile_text):
    """Calls one of `IDENTITIES`. Words that are not flags are its inputs."""

    def call(function, *words, **options):
        flags = [word if word.startswith("--") else f"--input={word}" for word in words]
        return stepwell_run(compile_text(IDENTITIES), f"--function={function}", *flags, **options)

    return call


@pytest.fixture
def refused_program(stepwell, tmp_path):
    """Compiles `source` as bad.mlir, and expects one error with the phrases and no module."""

    def refused_program(source, *phrases):
        path = tmp_path / "bad.mlir"
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        done = stepwell("compile", path.name, "-o", "bad.swm", status=1, errors="replace")
        assert_error(done, *phrases)
        assert len(done.stderr) < 5000
        assert not (tmp_path / "bad.swm").exists()

    return refused_program
