"""Errors in old or pasted text point into what the user wrote."""

import pytest

PROGRAM = """\
#map = affine_map<(i) -> (i)>
func.func @twice(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.addf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""
FUNCTION = PROGRAM.split("\n", 1)[1]
BANNER = "// -----// IR Dump After CSE (cse) //----- //\n"


@pytest.fixture
def read(stepwell):
    def run(text, status):
        flags = ("--compile-to=input", "-o", "-")
        done = stepwell("compile", "-", *flags, input=text, status=status)
        return done.stderr if status else done.stdout

    return run


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f'Why is this slow? It\'s "simple":\n\n{PROGRAM}Thanks!', ["before", "line 3, `#map ="]),
        (f"```mlir\n{PROGRAM}```\n", ["before", "line 2, `#map ="]),
        (f"// A note.\nPlease run {FUNCTION}", ["before", "line 2, `func.func @twice("]),
        (f"*** IR Dump After CSE ***\n{PROGRAM}", ["before", "line 2,"]),
        (f"{PROGRAM}\nWhat does this do?\n", ["after", "line 1,", "before line 7"]),
        (f"{PROGRAM}```", ["after", "line 1,", "before line 6"]),
        (f"{BANNER}{FUNCTION}\n" * 3, ["log of several IR dumps", "line 2,", "starts at line 7"]),
        (f"{BANNER}module {{\n{FUNCTION}}}\n" * 2, ["log of several IR dumps", "line 2,"]),
    ],
)
def test_text_around_a_program_is_named(read, text, words):
    message = read(text, status=1).splitlines()[0]
    assert all(word in message for word in words), message


def test_one_dump_is_a_program(read):
    assert "@twice" in read(BANNER + PROGRAM, status=0)


@pytest.mark.parametrize(
    ("wrong", "right"), [("fnc.func", "func.func"), ("arith.addd", "arith.addf"), ("", "}")]
)
def test_a_typo_is_not_taken_for_pasted_text(read, wrong, right):
    assert "other text" not in read(FUNCTION.replace(right, wrong) + PROGRAM, status=1)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("%z = arith.addf %y, oops", ":4:51: error: expected SSA operand"),
        ("%z = arith.addi %y, %y : tensor<2x2xf32>", ":4:37: error: 'arith.addi' op operand #0"),
    ],
)
def test_errors_point_into_the_old_text(read, fault, error):
    line = f"    tensor<4xf32> into !square {fault}"
    text = f"""!square = tensor<2x2xf32>
func.func @f(%x: tensor<4xf32>) {{
  %y = tensor.expand_shape %x [[0, 1]] :
{line}
  return
}}"""
    message = read(text, status=1)
    assert error in message
    assert line in message


def test_strings_comments_and_names_keep_their_spelling(read):
    text = """// tosa.div %a, %b : (
      func.func @tensor.pack(%tensor.pack: i1) {
        cf.assert %tensor.pack, "math.abs %x \\" linalg.init_tensor [4]" loc("tosa.div"("f":1:1))
        return
      }"""
    output = read(text, status=0)
    assert "@tensor.pack" in output
    assert "math.abs %x \\22 linalg.init_tensor [4]" in output


@pytest.mark.parametrize(
    "old",
    [
        "vector.splat %x : vector<4xf32>",
        "vector.extract %m[1] : vector<2x4xf32>",
        "vector.extract %m[1, 2] : vector<2x4xf32>",
        "vector.extractelement %v[%i : i32] : vector<4xf32>",
        "vector.insertelement %x, %v[%i : i32] : vector<4xf32>",
        "vector.insert_strided_slice %v, %m offsets = [1, 0], strides = [1] "
        ": vector<4xf32> into vector<2x4xf32>",
        "vector.extract_strided_slice %v offsets = [1], sizes = [2], strides = [1] "
        ": vector<4xf32> to vector<2xf32>",
        "bufferization.to_tensor %b : memref<4xf32, strided<[2]>>",
        "bufferization.to_memref %t : memref<4xf32>",
        "amdgpu.mfma %h * %h + %v {blocks = 1 : i32, k = 16 : i32, m = 16 : i32, n = 16 : i32} "
        "blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>",
    ],
)
def test_an_old_dump_is_refused_for_its_types_and_not_its_syntax(read, old):
    arguments = "%x: f32, %i: i32, %v: vector<4xf32>, %m: vector<2x4xf32>, %h: vector<4xf16>"
    arguments += ", %b: memref<4xf32, strided<[2]>>, %t: tensor<4xf32>"
    message = read(f"func.func @f({arguments}) {{\n%r = {old}\nreturn\n}}", status=1)
    assert message.startswith("<stdin>:1:1: error:")
