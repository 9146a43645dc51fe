"""Each op gives what upstream's machine code gives, as written and after each step on the way."""

import functools

import pytest

from e2e.generator.oracle import LLVM, run_tool
from interpreter.printing import SIGNATURE, add_main, by_function

BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map"
)
TO_MACHINE = [
    "lower_scans_and_concats",
    "lower_to_outer_products",
    "--lower-vector-mask",
    "--lower-vector-multi-reduction",
    BUFFERIZE,
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--expand-realloc",
    "--memref-expand",
    "--normalize-memrefs",
    "--convert-vector-to-scf=full-unroll",
    "--expand-strided-metadata",
    "--affine-expand-index-ops",
    "--lower-affine",
    "--scf-forall-to-for",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
# A word without dashes is a sequence of programs/transforms.mlir.
ROUTES = {
    "vector": ("vector", ["--canonicalize", "lower_vectors"]),
    "transfers": (
        "transfers",
        [
            "--lower-vector-mask",
            BUFFERIZE,
            "lower_transfers",
            "--convert-vector-to-scf",
            "--canonicalize",
        ],
    ),
    "reductions as outer products": (
        "reductions",
        ["lower_to_outer_products", "--lower-vector-multi-reduction", "lower_vectors"],
    ),
    "tensor": (
        "tensor",
        ["--canonicalize", BUFFERIZE, "--buffer-deallocation-pipeline", "--fold-memref-alias-ops"],
    ),
    "memref": (
        "memref",
        [
            "--expand-realloc",
            "--bufferization-lower-deallocations",
            "--normalize-memrefs",
            "--expand-strided-metadata",
            "--canonicalize",
        ],
    ),
    "affine": (
        "affine",
        ["--affine-loop-normalize", "--affine-expand-index-ops-as-affine", "--lower-affine"],
    ),
    "masked vectorization": (
        "linalg",
        [
            "tile",
            "vectorize_with_masks",
            "--canonicalize",
            "--lower-vector-mask",
            BUFFERIZE,
            "--ownership-based-buffer-deallocation",
        ],
    ),
    "whole vectorization": ("linalg", ["vectorize", "lower_to_outer_products", "lower_transfers"]),
    "affine loops": (
        "linalg",
        [
            BUFFERIZE,
            "--convert-linalg-to-affine-loops",
            "--affine-loop-tile=tile-size=3",
            "--affine-parallelize=parallel-reductions",
        ],
    ),
    "affine copies": (
        "linalg",
        [
            BUFFERIZE,
            "--convert-linalg-to-affine-loops",
            "--affine-data-copy-generate=generate-dma fast-mem-space=1",
        ],
    ),
}


@pytest.fixture(scope="session")
def programs(root):
    return root / "test/interpreter/programs"


def transform(programs, text, *steps):
    def spell(step):
        return step if step.startswith("--") else f"--transform-interpreter=entry-point={step}"

    library = f"--transform-preload-library=transform-library-paths={programs}/transforms.mlir"
    # Upstream cannot read its own short form of a `vector.print` that only ends a line.
    flags = ["--mlir-disable-threading", "--mlir-print-op-generic", library]
    return run_tool("mlir-opt", *flags, *map(spell, steps), text=text)


@functools.cache
def run_natively(programs, text):
    lowered = transform(programs, text, *TO_MACHINE)
    flags = ["--entry-point-result=void", f"--shared-libs={LLVM}/lib/libmlir_c_runner_utils.so"]
    return by_function(run_tool("mlir-runner", *flags, text=lowered))


@pytest.mark.parametrize("route", ROUTES)
def test_every_step_prints_what_machine_code_prints(stepwell, programs, route):
    name, steps = ROUTES[route]
    source = (programs / f"{name}.mlir").read_text()
    text = add_main(source)
    expected = run_natively(programs, text)
    assert len(expected) == len(SIGNATURE.findall(source)) == source.count("func.func @")
    for step in [None, *steps]:
        text = transform(programs, text, step) if step else text
        done = stepwell("run", "-", "--device=reference", "--function=main", input=text)
        assert by_function(done.stdout.replace("EXEC @main\n", "")) == expected, f"after {step}"
