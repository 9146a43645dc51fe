"""What counts as a change of result, and who is blamed for it. The logs here are made up."""

import pytest


def make_log(*texts):
    """The pass that left text N is called `pass-N`."""
    return "".join(
        f"// -----// IR Dump After Pass{i} (pass-{i}) //----- //\n{text}\n"
        for i, text in enumerate(texts)
    )


def summation(element, count, index="%i", start="0.0"):
    return f"""\
func.func @f(%x: tensor<{count}x{element}>) -> {element} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant {count - 1} : index
  %count = arith.constant {count} : index
  %start = arith.constant {start} : {element}
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%s = %start) -> {element} {{
    %back = arith.subi %last, %i : index
    %v = tensor.extract %x[{index}] : tensor<{count}x{element}>
    %t = arith.addf %s, %v : {element}
    scf.yield %t : {element}
  }}
  return %sum : {element}
}}"""


def elementwise(body, element="f32", shape="4x6", before=""):
    t = f"tensor<{shape}x{element}>"
    return f"""\
func.func @f(%a: {t}, %b: {t}) -> {t} {{
  {before}
  %r = {body} : {t}
  return %r : {t}
}}"""


def tiled(stored="%v", end=256, condition="%true", note=0):
    """A kernel of 4,096 workgroups that is too long to run whole, unless the limit is raised."""
    return f"""\
func.func @f(%x: memref<4096x256xi32>, %y: memref<4096x256xi32>) attributes {{note = {note}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c1234 = arith.constant 1234 : index
  %end = arith.constant {end} : index
  %true = arith.constant true
  scf.forall (%i) in (4096) {{
    %usual = arith.cmpi ne, %i, %c1234 : index
    scf.for %j = %c0 to %end step %c1 {{
      %v = memref.load %x[%i, %j] : memref<4096x256xi32>
      %twice = arith.addi %v, %v : i32
      %w = arith.select {condition}, {stored}, %twice : i32
      memref.store %w, %y[%i, %j] : memref<4096x256xi32>
      %p = arith.muli %v, %v : i32
      %q = arith.muli %p, %v : i32
      %r = arith.muli %q, %v : i32
      %s = arith.muli %r, %v : i32
      %t = arith.muli %s, %v : i32
      %u = arith.muli %t, %v : i32
    }}
  }}
  return
}}"""


ADD, SUBTRACT = elementwise("arith.addf %a, %b"), elementwise("arith.subf %a, %b")
SWAPPED = elementwise("arith.addf %b, %a")
UNREADABLE = elementwise("unknown.op %a, %b")


@pytest.fixture
def culprit(verdict):
    return lambda *texts, flags=(): verdict("-", *flags, input=make_log(*texts))["culprit"]


@pytest.mark.parametrize(("element", "count"), [("f32", 5000), ("f16", 300), ("bf16", 100)])
def test_a_reordered_sum_is_no_alarm(stepwell, element, count):
    log = make_log(summation(element, count), summation(element, count, "%back"))
    assert "agrees within rounding" in stepwell("bisect", "-", input=log).stdout


def test_the_tolerance_follows_the_type(culprit):
    assert culprit(summation("f32", 300), summation("f32", 300, start="0.02"))["pass"] == "pass-1"
    assert not culprit(summation("f16", 300), summation("f16", 300, start="0.02"))


def test_the_tolerance_follows_the_length(culprit):
    assert culprit(summation("f32", 4), summation("f32", 4, start="1.0e-4"))["pass"] == "pass-1"
    assert not culprit(summation("f32", 50000), summation("f32", 50000, start="1.0e-4"))


def test_a_sum_of_whole_numbers_has_no_rounding_to_hide_behind(culprit):
    def floor_of_sum(addend):
        t = "tensor<4x6xf32>"
        before = f"""%w = math.floor %a : {t}
        %c = arith.constant dense<{addend}> : {t}
        %s = arith.addf %w, %c : {t}"""
        return elementwise("math.floor %s", before=before)

    assert culprit(floor_of_sum(5.0), floor_of_sum(6.0))["pass"] == "pass-1"


def test_inputs_are_never_all_equal(culprit):
    first, second = (elementwise(f"arith.andi %a, {x}", "i1", "2") for x in ("%a", "%not"))
    second = second.replace("%r =", "%not = arith.constant dense<false> : tensor<2xi1>\n%r =")
    assert culprit(first, second)
    assert culprit(first, second.replace("andi", "ori").replace("false", "true"))


def test_inputs_are_found_that_suit_a_root(culprit):
    def root_of_sum(scale):
        return summation("f32", 50).replace(
            "%t = arith.addf %s, %v", f"%u = math.{scale} %v : f32\n%t = arith.addf %s, %u"
        )

    assert culprit(root_of_sum("sqrt"), root_of_sum("rsqrt"))["pass"] == "pass-1"


def test_inputs_are_found_that_suit_an_index(culprit):
    def gather(table):
        return f"""\
func.func @f(%a: tensor<2xf32>, %b: tensor<2xf32>, %i: tensor<9xi32>) -> tensor<9xf32> {{
  %r = tensor.generate {{
  ^bb0(%n: index):
    %j = tensor.extract %i[%n] : tensor<9xi32>
    %k = arith.index_cast %j : i32 to index
    %v = tensor.extract {table}[%k] : tensor<2xf32>
    tensor.yield %v : f32
  }} : tensor<9xf32>
  return %r : tensor<9xf32>
}}"""

    assert culprit(gather("%a"), gather("%b"))["pass"] == "pass-1"


def test_given_inputs_are_used(culprit):
    assert not culprit(ADD, SUBTRACT, flags=["--input=b=4x6xf32=0"])
    found = culprit(ADD, SUBTRACT, flags=["--input=4x6xf32=5", "--input=4x6xf32=2"])
    assert "24 of 24 elements: [0, 0] is 3, not 7" in found["reason"]


def test_what_the_first_snapshot_leaves_undefined_may_be_anything(culprit):
    empty = elementwise("tensor.empty()")
    assert not culprit(empty, ADD, empty.replace("%r", "%q"))
    assert "is undefined" in culprit(ADD, empty)["reason"]


def test_a_change_across_skipped_snapshots_is_a_range(culprit):
    found = culprit(ADD, SWAPPED, UNREADABLE, SUBTRACT, SUBTRACT)
    assert found["pass"] == "pass-2,pass-3"


def test_a_skipped_snapshot_is_cleared_by_a_later_one(culprit):
    assert culprit(ADD, UNREADABLE, ADD, SUBTRACT)["pass"] == "pass-3"


def test_too_little_to_run_is_its_own_verdict(verdict):
    report = verdict("-", input=make_log(ADD, UNREADABLE))
    assert (report["verdict"], report["executed"]) == ("inconclusive", 1)


def test_an_endless_loop_is_a_culprit(culprit):
    spin = "scf.while : () -> () { %t = arith.constant true\n scf.condition(%t) } do { scf.yield }"
    endless = elementwise("arith.addf %a, %b", before=spin)
    assert "has not ended" in culprit(ADD, endless)["reason"]
    assert not culprit(ADD, endless, SWAPPED, flags=["--step_limit=1000"])


def test_a_global_is_seen_by_a_second_call(culprit):
    def counter(stored):
        return f"""\
module {{
  memref.global @n : memref<i32> = dense<0>
  func.func @f(%step: i32) -> i32 {{
    %g = memref.get_global @n : memref<i32>
    %old = memref.load %g[] : memref<i32>
    %new = arith.addi %old, %step : i32
    memref.store {stored}, %g[] : memref<i32>
    return %new : i32
  }}
}}"""

    assert "of call 2" in culprit(counter("%new"), counter("%old"))["reason"]


def test_a_large_kernel_is_sampled(stepwell):
    log = make_log(tiled(), tiled(note=1), tiled(stored="%twice"))
    report = stepwell("bisect", "-", "--step_limit=20000000", input=log, status=1).stdout
    assert "agrees; sampled" in report
    assert "Culprit: pass-2 " in report


def test_a_sample_that_missed_the_fault_clears_no_pass(culprit):
    # The fault is in one workgroup, and shows when a later form is too short to be sampled.
    broken = tiled(condition="%usual")
    short = broken.replace("      %p =", "      // %p =")
    for name in "qrstu":
        short = short.replace(f"      %{name} =", f"      // %{name} =")
    texts = tiled(), tiled(note=1), broken, tiled(condition="%usual", note=1), short
    assert culprit(*texts)["pass"] == "pass-2"
    found = culprit(*texts, flags=["--step_limit=20000000"])
    assert found["pass"] == "pass-1,pass-2,pass-3,pass-4"
