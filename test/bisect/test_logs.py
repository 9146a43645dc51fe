"""`bisect` on the logs of mlir-opt and stepwell-opt, however they were printed and pasted."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from bisect_logs import blamed, join_dumps, plant, run_passes, save

WEIGHTS = np.random.default_rng(1).uniform(-1, 1, (12, 8)).astype(np.float32)
PROGRAM = f"""
#all = affine_map<(i, j) -> (i, j)>
func.func private @scale(%x: tensor<6x8xf32>) -> tensor<6x8xf32> {{
  %three = arith.constant 3.0 : f32
  %empty = tensor.empty() : tensor<6x8xf32>
  %r = linalg.generic {{indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}}
      ins(%x : tensor<6x8xf32>) outs(%empty : tensor<6x8xf32>) {{
  ^bb0(%in: f32, %out: f32):
    %v = arith.subf %in, %three : f32
    linalg.yield %v : f32
  }} -> tensor<6x8xf32>
  return %r : tensor<6x8xf32>
}}
func.func @layer(%x: tensor<6x12xf32>) -> tensor<6x8xf32> {{
  %w = arith.constant dense_resource<weights> : tensor<12x8xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<6x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<6x8xf32>) -> tensor<6x8xf32>
  %y = linalg.matmul ins(%x, %w : tensor<6x12xf32>, tensor<12x8xf32>)
      outs(%zeros : tensor<6x8xf32>) -> tensor<6x8xf32>
  %r = call @scale(%y) : (tensor<6x8xf32>) -> tensor<6x8xf32>
  return %r : tensor<6x8xf32>
}}
func.func @count(%a: i32, %b: i32) -> i32 {{
  %r = arith.subi %a, %b : i32
  return %r : i32
}}
{{-# dialect_resources: {{builtin: {{weights: "0x04000000{WEIGHTS.tobytes().hex()}"}}}} #-}}
"""
LOWERING = (
    "symbol-dce, func.func(canonicalize, linalg-generalize-named-ops),"
    "one-shot-bufferize{bufferize-function-boundaries},"
    "func.func(convert-linalg-to-affine-loops, affine-loop-tile{tile-size=4}, lower-affine, cse),"
    "inline, convert-scf-to-cf, canonicalize"
)
AFTER, BEFORE = "--mlir-print-ir-after-all", "--mlir-print-ir-before-all"


@cache
def make_log(*flags):
    return run_passes(PROGRAM, LOWERING, *flags)


def break_scale(log, name="(lower-affine)"):
    return plant(log, name, r"arith\.subf", "arith.addf")


@pytest.mark.parametrize(
    "flags",
    [
        (AFTER,),
        (BEFORE,),
        (BEFORE, AFTER),
        (AFTER, "--mlir-print-ir-after-change"),
        (AFTER, "--mlir-print-ir-module-scope"),
        (BEFORE, "--mlir-print-ir-module-scope"),
        (AFTER, "--mlir-print-op-generic"),
        (AFTER, "--mlir-print-debuginfo"),
        (AFTER, "--mlir-print-debuginfo", "--mlir-print-op-generic"),
        (AFTER, "--mlir-print-local-scope"),
        (AFTER, "--mlir-elide-elementsattrs-if-larger=4"),
        (AFTER, "--mlir-elide-resource-strings-if-larger=4"),
    ],
    ids=" ".join,
)
def test_every_way_to_print(verdict, flags):
    log = make_log(*flags)
    report = verdict(save(log))
    assert report["verdict"] == "agree"
    assert report["snapshots"] == log.count("IR Dump")
    # There the first dump is of a function whose callee has not been shown yet.
    assert report["skipped"] == ("--mlir-print-ir-after-change" in flags)

    # Only the dump before the next pass shows what this one did.
    name = "After LowerAffine" if AFTER in flags else "Before CSE"
    broken, line = break_scale(log, name)
    assert blamed(verdict(save(broken))) == ("lower-affine", line)


def test_report_quotes_the_logs_own_line(stepwell):
    log = make_log(AFTER, "--mlir-print-debuginfo")
    log, _ = plant(log, "(cse)", r"constant 8 :", "constant 9 :", holding="@scale(%arg0")
    report = stepwell("bisect", save(log), status=1).stdout
    line = int(re.search(r"compile\.log:(\d+):\d+: 'memref\.load'", report)[1])
    assert "memref.load" in log.split("\n")[line - 1]
    assert log.rfind("IR Dump", 0, sum(len(s) + 1 for s in log.split("\n")[:line])) == log.find(
        "IR Dump After CSE"
    )


def with_new_banners(log):
    return re.sub(r"(IR Dump \w+ \w+) \((\S+)\)", r"\1: \2{limit=4 names={a,b}}", log)


def with_noise_between(log):
    noise = "warning: {unclosed\n--- after step 1 ---\nfunc.func @layer() {\n  return\n}\n"
    return re.sub(r"\n\n+(?=// -----// IR)", lambda m: "\n" + noise, log)


PASTINGS = {
    "new banners": with_new_banners,
    "no indentation": lambda log: re.sub(r"(?m)^ +", "", log),
    "text between": with_noise_between,
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "bom": lambda log: "\ufeff" + log,
    "colours": lambda log: re.sub(r"(func\.func|IR Dump)", "\x1b[1;32m\\1\x1b[0m", log),
    "non-breaking spaces": lambda log: log.replace("  ", "\u00a0\u00a0"),
    "quoted": lambda log: re.sub(r"(?m)^", "> ", log),
    "timestamps": lambda log: "\n".join(
        f"2026-01-02T03:04:{i % 60:02}.000Z {line}" for i, line in enumerate(log.split("\n"))
    ),
    "message": lambda log: f"Hi, my func.func @layer {{ is wrong:\n```mlir\n{log}```\nThanks!\n",
}


@pytest.mark.parametrize("pasting", PASTINGS)
def test_as_people_paste_it(verdict, pasting):
    log = make_log(AFTER)
    assert verdict(save(PASTINGS[pasting](log))) == verdict(save(log))
    pasted = PASTINGS[pasting](break_scale(log)[0])
    name, line = blamed(verdict(save(pasted)))
    assert name == "lower-affine"
    assert "After LowerAffine" in pasted.split("\n")[line - 1]


def test_utf16(verdict):
    log, line = break_scale(make_log(AFTER))
    assert blamed(verdict(save(log.replace("\n", "\r\n").encode("utf-16")))) == (
        "lower-affine",
        line,
    )


def test_cut_anywhere(verdict):
    log = make_log(AFTER)
    for end in np.random.default_rng(2).integers(len(log) // 4, len(log), 12):
        report = verdict(save(log[:end]))
        assert report["verdict"] == "agree"
        assert report["skipped"] <= 1


def test_fault_behind_unreadable_dumps_gives_a_range(verdict):
    log, _ = plant(make_log(AFTER), "(lower-affine)", r"arith\.subf", "unheard.of")
    log, line = break_scale(log, "(cse)")
    assert blamed(verdict(save(log))) == ("lower-affine,cse", line)


def test_function_that_lacks_its_callee_is_skipped(stepwell, verdict):
    log = run_passes(PROGRAM, "func.func(cse, canonicalize)", AFTER)
    alone = "".join(d for d in re.split(r"(?=// -----// IR)", log) if "func.func @layer" in d)
    report = verdict(save(alone))
    assert (report["verdict"], report["executed"]) == ("inconclusive", 0)
    assert "'scale' does not reference" in stepwell("bisect", "compile.log", status=1).stdout


def test_failed_pass_is_the_culprit(verdict):
    log = run_passes(
        PROGRAM,
        "cse, one-shot-bufferize{unknown-type-conversion=identity-layout-map"
        " allow-unknown-ops=0}, func.func(convert-scf-to-cf)",
        AFTER,
    )
    log += "x.mlir:3:4: error: it cannot be done\n"
    log += "// -----// IR Dump After Mem2Reg Failed (mem2reg) //----- //\n" + "module {\n}\n"
    culprit = verdict(save(log))["culprit"]
    assert (culprit["pass"], culprit["reason"]) == ("mem2reg", "the pass failed: it cannot be done")


def test_new_interface_starts_afresh(stepwell):
    pipeline = (
        "cse, one-shot-bufferize{bufferize-function-boundaries "
        "function-boundary-type-conversion=identity-layout-map},"
        "buffer-results-to-out-params{modify-public-functions}, convert-linalg-to-loops"
    )
    log = run_passes(PROGRAM, pipeline, AFTER)
    assert re.search(r"out-params +starts afresh", stepwell("bisect", save(log)).stdout)
    broken, _ = break_scale(log, "(convert-linalg-to-loops)")
    assert "Culprit: convert-linalg-to-loops" in stepwell("bisect", save(broken), status=1).stdout


def test_tiling_and_vectorization(verdict):
    schedule = """
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        %m = transform.structured.match ops{["linalg.matmul"]} in %root
            : (!transform.any_op) -> !transform.any_op
        %t, %loop = transform.structured.tile_using_forall %m tile_sizes [4, 4]
            : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
        transform.structured.vectorize %t vector_sizes [4, 4, 12] : !transform.any_op
        transform.yield
      }
    }"""
    pipeline = (
        f"transform-preload-library{{transform-library-paths={save(schedule, 'schedule.mlir')}}},"
        "transform-interpreter, func.func(canonicalize, lower-vector-mask),"
        "one-shot-bufferize{bufferize-function-boundaries}, scf-forall-to-for,"
        "func.func(convert-vector-to-scf, lower-vector-multi-reduction), lower-affine,"
        "convert-linalg-to-loops, convert-scf-to-cf, convert-vector-to-llvm, convert-to-llvm"
    )
    log = run_passes(PROGRAM, pipeline, AFTER)
    report = verdict(save(log))
    assert report["verdict"] == "agree"
    assert report["snapshots"] == log.count("IR Dump")
    assert report["skipped"] <= 2
    broken, line = plant(
        log, "(convert-vector-to-scf)", "multi_reduction <add>", "multi_reduction <mul>"
    )
    assert blamed(verdict(save(broken))) == ("convert-vector-to-scf", line)


SWAPPED = """
module {{
  func.func @f(%a: i32, %b: i32) -> i32 {{
    %r = call @g({}) : (i32, i32) -> i32
    return %r : i32
  }}
  func.func private @g(%a: i32, %b: i32) -> i32 {{
    %r = arith.subi {} : i32
    return %r : i32
  }}
}}"""


def test_module_pass_may_change_a_callee_and_its_callers(verdict):
    """Before the next pass, the new @f is dumped while only the old @g has been."""
    old, new = SWAPPED.format("%a, %b", "%a, %b"), SWAPPED.format("%b, %a", "%b, %a")
    f, g = re.findall(r"(?s)func\.func.*?\n  }", new)
    log = join_dumps(("swap", old), ("cse", f), ("cse", g), when="Before")
    assert verdict(save(log))["verdict"] == "agree"
    broken = log.replace("subi %b, %a", "subi %a, %b")
    assert verdict(save(broken))["culprit"]["pass"] == "swap"


def test_equal_names_in_two_modules_are_two_functions(verdict):
    def both(second):
        one = SWAPPED.format("%a, %b", "%a, %b").replace("module", "module @one")
        return f"module {{{one}{SWAPPED.format(*second).replace('module', 'module @two')}\n}}"

    first = ("cse", both(["%b, %a", "%a, %b"]))
    log = join_dumps(first, ("inline", both(["%a, %b", "%b, %a"])))
    assert verdict(save(log))["verdict"] == "agree"
    log = join_dumps(first, ("inline", both(["%a, %b", "%a, %b"])))
    assert "@two::@f" in verdict(save(log))["culprit"]["reason"]


def test_folding_an_elided_constant_blames_nobody(stepwell, verdict):
    program = f"""
    func.func @f(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {{
      %w = arith.constant dense<{WEIGHTS[:8].tolist()}> : tensor<8x8xf32>
      %t = tosa.transpose %w {{perms = array<i32: 1, 0>}} : (tensor<8x8xf32>) -> tensor<8x8xf32>
      %r = arith.subf %x, %t : tensor<8x8xf32>
      return %r : tensor<8x8xf32>
    }}"""
    pipeline = "func.func(cse, tosa-layerwise-constant-fold, canonicalize, sccp)"
    log = run_passes(program, pipeline, AFTER, "--mlir-elide-elementsattrs-if-larger=4")
    assert re.search(r"constant-fold +starts afresh", stepwell("bisect", save(log)).stdout)
    broken, line = plant(log, "(sccp)", "subf", "addf")
    assert blamed(verdict(save(broken))) == ("sccp", line)


def test_tree_of_dumps(verdict):
    pipeline = LOWERING + ", cse" * 8
    run_passes(PROGRAM, pipeline, AFTER, "--mlir-print-ir-tree-dir=tree")
    files = list(Path("tree").rglob("*.mlir"))
    report = verdict("tree")
    assert (report["verdict"], report["executed"]) == ("agree", len(files))
    (file,) = Path("tree").rglob("*scale/*lower-affine.mlir")
    file.write_text(file.read_text().replace("subf", "addf"))
    assert verdict("tree")["culprit"]["pass"] == "lower-affine"


def test_numbered_files(verdict):
    Path("phases").mkdir()
    Path("phases/notes.txt").write_text("Made on Tuesday.\n")
    for number, phase in [(1, "input"), (2, "abi"), (9, "flow"), (10, "stream"), (11, "hal")]:
        text = PROGRAM.replace("subf", "addf") if number >= 10 else PROGRAM
        save(text, f"phases/model.{number}.{phase}.mlir")
    report = verdict("phases")
    assert (report["snapshots"], report["culprit"]["pass"]) == (5, "stream")


def test_before_and_after(stepwell, verdict):
    run_passes(PROGRAM, LOWERING, "--emit-bytecode", "-o", "after.mlirbc")
    assert verdict(save(PROGRAM, "z.mlir"), "after.mlirbc")["verdict"] == "agree"
    report = verdict("z.mlir", save(PROGRAM.replace("subi %a, %b", "subi %b, %a"), "a.mlir"))
    assert report["culprit"]["pass"] == "a.mlir"
    error = stepwell("bisect", "z.mlir", save("Hello.\n", "hello.txt"), status=1).stderr
    assert "hello.txt holds no IR" in error


@pytest.mark.parametrize(
    ("when", "banner"), [(AFTER, "(codegen-approximate-math)"), (BEFORE, "(narrow-emulate-floats)")]
)
def test_log_of_our_own_compile(stepwell, verdict, when, banner):
    log = stepwell("compile", "-", "--target=cpu:x86-64", when, "-o", "p.swm", input=PROGRAM).stderr
    lines = stepwell("bisect", save(log)).stdout
    assert all("llvm dialect" in line for line in lines.split("\n") if "skipped: " in line)
    broken, line = plant(log, banner, r"arith\.subf", "arith.addf", holding="sw.kernel")
    assert blamed(verdict(save(broken))) == ("codegen-approximate-math", line)


def test_log_of_our_own_first_phase(command, verdict):
    done = command("stepwell-opt")(save(PROGRAM, "p.mlir"), "--input-phase", AFTER)
    report = verdict(save(done.stderr))
    assert (report["verdict"], report["skipped"]) == ("agree", 0)
