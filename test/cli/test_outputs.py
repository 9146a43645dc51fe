"""Where output goes, and what a failure to write it leaves behind."""

import io
import os
import pty
import resource
import stat
from pathlib import Path

import numpy as np
import pytest

from cli.helpers import assert_error, identity, limit

ONE_TWO = np.array([1, 2], "f4").tobytes()


@pytest.fixture
def old(tmp_path):
    """A file that must survive, with nothing left beside it."""
    path = tmp_path / "kept" / "old.npy"
    path.parent.mkdir()
    path.write_text("old")
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


def test_discarding_and_printing(call):
    done = call("pair", "1xf32=1", "1xi32=2", "--output=", "--output=-")
    assert done.stdout == "EXEC @pair\nresult[1]: hal.buffer_view\n1xi32=2\n"


def test_other_extensions_get_raw_bytes(call):
    for prefix in "@@+":
        call("f32_1d", "2xf32=1,2", f"--output={prefix}r.bin")
    assert Path("r.bin").read_bytes() == 2 * ONE_TWO


def test_a_scalar_is_written_with_rank_0(call):
    call("scalars", "7", "0", "0", "0", "--output=@r.npy", *3 * ["--output="])
    np.testing.assert_array_equal(np.load("r.npy"), np.array(7, "i4"), strict=True)


def test_an_input_can_be_replaced_by_its_result(call):
    np.save("x.npy", np.arange(6, dtype=">f4"))
    call("f32_1d", "@x.npy", "--output=@x.npy")
    np.testing.assert_array_equal(np.load("x.npy"), np.arange(6, dtype="<f4"), strict=True)


def test_links_and_permissions_are_kept(call):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    call("f32_1d", "2xf32=1,2", "--output=@link")
    call("f32_1d", "2xf32=1,2", "--output=@new", umask=0o027)
    assert Path("link").is_symlink()
    assert Path("real").read_bytes() == ONE_TWO
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ["real", "new"]] == [0o600, 0o640]


def test_a_named_pipe_is_written_in_place(call):
    os.mkfifo("pipe.npy")
    with open(os.open("pipe.npy", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        call("f32_1d", "2xf32=1,2", "--output=@pipe.npy")
        assert np.load(io.BytesIO(pipe.read())).tobytes() == ONE_TWO
    assert Path("pipe.npy").is_fifo()


def test_dev_null_takes_any_number_of_results(call):
    done = call("pair", "1xf32", "1xi32", *2 * ["--output=@/dev/null"], stdout=None)
    assert done.stderr == ""
    assert Path("/dev/null").is_char_device()


def test_dev_stdout_carries_only_the_result(call):
    assert call("f32_1d", "2xf32=1,2", "--output=@/dev/stdout", text=False).stdout == ONE_TWO
    Path("log").write_bytes(b"before")
    with Path("log").open("ab") as log:
        call("f32_1d", "2xf32=1,2", "--output=@/dev/stdout", stdout=log)
    assert Path("log").read_bytes() == b"before" + ONE_TWO


@pytest.mark.parametrize("prefix", "@+")
def test_a_write_that_fails_midway(call, old, prefix):
    # The limit also covers the memory file that holds the module's code.
    small_files = limit(resource.RLIMIT_FSIZE, 1 << 20)
    done = call("f32_1d", "1000000xf32", f"--output={prefix}{old}", status=1, **small_files)
    assert_error(done, old, "File too large")


@pytest.mark.parametrize(
    ("second", "phrase"),
    [("missing/b.npy", "No such file"), ("/dev/full", "No space"), ("kept/old.npy", "earlier")],
)
def test_a_later_output_that_fails(call, old, second, phrase):
    done = call("pair", "1xf32", "1xi32", f"--output=@{old}", f"--output=@{second}", status=1)
    assert_error(done, second, phrase)


def test_a_call_that_fails(stepwell_run, matmul_module, old):
    done = stepwell_run(matmul_module, *2 * ["--input=2x3xf32"], f"--output=@{old}", status=1)
    assert_error(done)


def test_a_compilation_that_fails(stepwell, old):
    assert_error(stepwell("compile", "-", "-o", old, input="func.func @", status=1))


def test_the_file_being_read_is_never_replaced(stepwell, tmp_path):
    source = identity("f", "i32")
    (tmp_path / "f.mlir").write_text(source)
    assert_error(stepwell("compile", "f.mlir", "-o", "./f.mlir", status=1), "'f.mlir'")
    assert_error(stepwell("run", "f.mlir", "--input=1", "--output=@f.mlir", status=1), "'f.mlir'")
    assert (tmp_path / "f.mlir").read_text() == source


def test_standard_output_that_is_broken_full_or_closed(call):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as broken, open("/dev/full", "wb") as full:
        for options in [{"stdout": broken}, {"stdout": full}, {"preexec_fn": lambda: os.close(1)}]:
            done = call("fixed", "2x3xf32", status=1, **options)
            assert_error(done, "cannot write to standard output")


def test_a_module_is_never_written_to_a_terminal(stepwell):
    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "wb") as terminal:
        options = {"input": identity("f", "i32"), "stdout": terminal}
        assert_error(stepwell("compile", "-", "-o", "-", status=1, **options), "terminal")
        stepwell("compile", "-", "--compile-to=input", **options)


def test_memory_that_runs_out(call):
    done = call("f32_1d", "200000000xf32", status=1, **limit(resource.RLIMIT_AS, 512 << 20))
    assert_error(done, "cannot allocate 800000000 bytes")
