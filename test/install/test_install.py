"""Each way to install, outside the checkout, ends in a matmul."""

import os
import shutil
import subprocess
import sys

import pytest

# They share one run of `make package`, and the build folder.
pytestmark = pytest.mark.xdist_group("install")

MATMUL = ["--input=2x3xf32=1,2,3,4,5,6", "--input=3x2xf32=1,0,0,1,2,2"]
PRODUCT = "2x2xf32=[7 8][16 17]"
THREE_LINES = """
import stepwell
module = stepwell.compile("matmul.mlir")
print(module([[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 1], [2, 2]]).tolist())"""


@pytest.fixture
def shell(root, tmp_path):
    shutil.copy(root / "examples/matmul_dynamic.mlir", tmp_path / "matmul.mlir")

    def run(*words, status=0, **variables):
        env = os.environ | {"PYTHONPATH": ""} | {k: str(v) for k, v in variables.items()}
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="module")
def packages(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([root / "scripts/make_packages.sh", folder], check=True)
    return folder


@pytest.fixture
def check_pip(shell, tmp_path):
    def check(requirement):
        shell(sys.executable, "-m", "venv", "--without-pip", "venv")
        python = tmp_path / "venv/bin/python"
        shell(sys.executable, "-m", "pip", "--python", python, "install", requirement)
        assert PRODUCT in shell("venv/bin/stepwell", "run", "matmul.mlir", *MATMUL)
        assert "[[7.0, 8.0], [16.0, 17.0]]" in shell(python, "-c", THREE_LINES)
        (package,) = tmp_path.glob("venv/lib/*/site-packages/stepwell")
        assert (package / "py.typed").exists()
        return package

    return check


def test_the_wheel(check_pip, shell, packages):
    command = check_pip(next(packages.glob("*.whl"))) / "bin/stepwell"
    # As on a machine without MLIR.
    command.write_bytes(command.read_bytes().replace(b"libMLIR.so", b"libNONE.so"))
    (line,) = shell("venv/bin/stepwell", "--version", status=1).splitlines()
    assert "apt-get install libmlir-22" in line
    assert line in shell("venv/bin/python", "-c", THREE_LINES, status=1)


@pytest.mark.long
def test_a_git_url(check_pip, root):
    check_pip(f"git+file://{root}")


def test_the_deb(shell, packages):
    (deb,) = packages.glob("*.deb")
    assert "libmlir-22" in shell("dpkg-deb", "--field", deb, "Depends")
    shell("dpkg-deb", "--extract", deb, "root")
    shell("root/usr/bin/stepwell", "compile", "matmul.mlir", "-o", "matmul.swm")
    assert PRODUCT in shell("root/usr/bin/stepwell-run", "matmul.swm", *MATMUL)


@pytest.mark.parametrize("finder", ["cmake", "pkg-config"])
def test_a_c_program_finds_the_runtime(shell, stepwell, root, bin_dir, tmp_path, finder):
    prefix = tmp_path / "prefix"
    shell("cmake", "--install", bin_dir.parent, "--component", "runtime", "--prefix", prefix)
    shutil.copy(root / "examples/call_matmul.c", tmp_path)
    if finder == "cmake":
        (tmp_path / "CMakeLists.txt").write_text("""
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(Stepwell 0.1 REQUIRED)
add_executable(call_matmul call_matmul.c)
target_link_libraries(call_matmul Stepwell::runtime)""")
        shell("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", CC="clang-22")
        shell("cmake", "--build", ".")
    else:
        (found,) = prefix.rglob("stepwell.pc")
        flags = shell("pkg-config", "--cflags", "--libs", "stepwell", PKG_CONFIG_PATH=found.parent)
        rpath = f"-Wl,-rpath,{found.parent.parent}"
        shell("clang-22", "call_matmul.c", *flags.split(), rpath, "-o", "call_matmul")
    stepwell("compile", tmp_path / "matmul.mlir", "-o", tmp_path / "matmul.swm")
    assert shell("./call_matmul", "matmul.swm") == shell(bin_dir / "call_matmul", "matmul.swm")


def test_a_missing_mlir_says_what_to_install(shell, root):
    printed = shell(
        "cmake", "-GNinja", "-S", root, "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON", status=1
    )
    assert "MLIR 22 is missing; on Debian 12, run: apt-get install libmlir-22-dev" in printed
