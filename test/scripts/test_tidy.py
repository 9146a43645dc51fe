"""clang-tidy's cache skips a file only while everything that decided its pass is unchanged."""

import json
import shutil
import subprocess

import pytest

from tidy import run_tidy

SETTINGS = "Checks: '-*,modernize-use-nullptr{}'\nHeaderFilterRegex: '.*'\n"
SOURCE = """\
#include "Header.h"
typedef int Number;
#ifdef FAULTY
int *pointer = 0;
#endif
"""


def make_checkout(root, flags=""):
    root.mkdir(exist_ok=True)
    (root / ".clang-tidy").write_text(SETTINGS.format(""))
    (root / "Header.h").write_text("int *header = 0; // NOLINT\n")
    (root / "Source.cpp").write_text(SOURCE)
    command = f"{shutil.which('clang++-22')} {flags} -I{root} -c {root}/Source.cpp"
    entry = {"directory": str(root), "file": f"{root}/Source.cpp", "command": command}
    (root / "compile_commands.json").write_text(json.dumps([entry]))
    return root


def is_clean(root):
    return run_tidy(root, [*root.glob("*.cpp"), *root.glob("*.h")], [root], root.parent / "cache")


def test_another_checkout_gains(tmp_path, capsys):
    assert is_clean(make_checkout(tmp_path / "first"))
    assert "1 files to check" in capsys.readouterr().out
    assert is_clean(make_checkout(tmp_path / "second"))
    assert "0 files to check" in capsys.readouterr().out


CHANGES = {
    "source": lambda root: (root / "Source.cpp").write_text(SOURCE + "int *more = 0;\n"),
    "comment-in-header": lambda root: (root / "Header.h").write_text("int *header = 0;\n"),
    "flags": lambda root: make_checkout(root, "-DFAULTY"),
    "settings": lambda root: (root / ".clang-tidy").write_text(
        SETTINGS.format(",modernize-use-using")
    ),
    "header-removed": lambda root: (root / "Header.h").unlink(),
    "file-in-no-build": lambda root: (root / "Stray.cpp").touch(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen(tmp_path, change):
    root = make_checkout(tmp_path / "checkout")
    assert is_clean(root)
    CHANGES[change](root)
    assert not is_clean(root)
    assert not is_clean(root), "a failure was remembered as a pass"


def test_a_batch_blames_only_the_source_at_fault(tmp_path, capsys):
    root = make_checkout(tmp_path / "checkout")
    compiler = shutil.which("clang++-22")
    (root / "Empty.hpp").touch()
    subprocess.run([compiler, "Empty.hpp", "-o", "Empty.pch"], cwd=root, check=True)
    sources = {"Source": '#include "Header.h"\n', "Good": "int good;\n", "Bad": "int *bad = 0;\n"}
    entries = []
    for name, text in sources.items():
        source = root / f"{name}.cpp"
        source.write_text(text)
        flags = f"-Xclang -include-pch -Xclang {root}/Empty.pch -o {name}.o -c {source}"
        entries.append(
            {"directory": str(root), "file": str(source), "command": f"{compiler} {flags}"}
        )
    (root / "compile_commands.json").write_text(json.dumps(entries))
    assert not is_clean(root)
    assert "Bad.cpp:1:12: error: use nullptr" in capsys.readouterr().out
    assert not is_clean(root)
    assert "1 files to check" in capsys.readouterr().out
