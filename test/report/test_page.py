"""The page of `explain`, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=20_000)

HOSTILE = "</script><img src=x onerror=alert(1)><!--"
# The second product reads the first, and its epilogue reads the softmax before both.
LAYERS = f"""
!x = tensor<?x64xf32>
!w = tensor<64x64xf32>
func.func @"{HOSTILE}"(%x: !x, %w: !w) -> !x {{
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%x : !x) -> !x
  %0 = linalg.softmax dimension(1) ins(%x : !x) outs(%x : !x) -> !x
  %1 = linalg.matmul ins(%0, %w : !x, !w) outs(%zeros : !x) -> !x loc("{HOSTILE}":1:2)
  %2 = linalg.matmul ins(%1, %w : !x, !w) outs(%zeros : !x) -> !x
  %3 = arith.addf %2, %0 : !x
  return %3 : !x
}}"""
HALVES = """
!h = tensor<256x256xf16>
!f = tensor<256x256xf32>
func.func @f(%a: !h, %b: !h, %c: !f) -> !f {
  %0 = linalg.matmul ins(%a, %b : !h, !h) outs(%c : !f) -> !f
  return %0 : !f
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture
def explain(stepwell, browser, tmp_path):
    """Opens the page, and fails at the end if it has thrown an error or fetched anything."""
    troubles = []
    page = browser.new_page()
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", troubles.append)
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request))

    def open_page(source, *flags):
        stepwell("explain", "-", *flags, "-o", tmp_path / "page.html", input=source)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()
    assert troubles == []


def open_pass(page, name):
    folder = page.locator(f"#passes > details:has(> summary > b:text-is('{name}'))").first
    folder.locator("> summary").click()
    return folder


def test_the_graph_the_memory_and_the_kernels(explain):
    page = explain(LAYERS, "--dim=d0=100")
    rows = page.locator("#graph .pick")
    expect(rows.locator("text.strong")).to_contain_text(["reduce", "matmul", "matmul → addf"])
    expect(page.locator("#graph .edge")).to_have_count(3)
    # Both temporaries live until the last kernel.
    expect(page.locator("#memory")).to_contain_text(
        "2 temporary buffers of 50 KiB in all share 50 KiB"
    )
    rows.nth(1).click()
    kernel = page.locator("#kernel")
    for phrase in (
        "m = 100, n = 64 and k = 64",
        "rhs in L2",
        "819 kop on 66 KiB",
        f"{HOSTILE}:1:2",
    ):
        expect(kernel).to_contain_text(phrase)
    expect(page.locator("img")).to_have_count(0)


def test_passes_have_diffs_down_to_the_assembly(explain):
    page = explain(LAYERS, "--target=cpu:x86-64-v3")
    expect(page.locator("#passes > details", has_text="changed nothing").first).to_be_visible()
    expect(page.locator("#passes b", has_text="tosa")).to_have_count(0)
    buffers = open_pass(page, "stream-assign-buffers")
    expect(buffers.locator(".removed", has_text="tensor.empty").first).to_be_visible()
    expect(buffers.locator(".added", has_text="memref.alloc").first).to_be_visible()
    assembly = open_pass(page, "assembly")
    assembly.locator("summary", has_text="contraction").first.click()
    expect(assembly.locator(".op", has_text="push").first).to_be_visible()


def test_a_diff_rebuilds_both_texts(explain):
    wrong = explain(HALVES).evaluate("""() => {
      let seed = 1;
      const draw = n => (seed = seed * 48271 % 2147483647) % n;
      const make = () => Array.from({length: draw(40)}, () => `line ${draw(12)}`);
      return Array.from({length: 500}, () => [make(), make()]).filter(([before, after]) => {
        const lines = compareLines(before, after);
        const without = skipped => lines.filter(([mark]) => mark !== skipped).map(pair => pair[1]);
        return `${without('+')}` !== `${before}` || `${without('-')}` !== `${after}`;
      });
    }""")
    assert wrong == []


def test_light_and_dark(explain):
    page = explain(HALVES)
    for scheme, is_light in ("light", True), ("dark", False):
        page.emulate_media(color_scheme=scheme)
        for selector, style, is_like_page in (
            ("body", "backgroundColor", True),
            ("svg text", "fill", False),
        ):
            red = page.locator(selector).first.evaluate(
                f"e => parseInt(getComputedStyle(e).{style}.slice(4))"
            )
            assert (red > 128) == (is_light == is_like_page)


def read_cells(page, figure, columns):
    labels = [
        int(label) for label in page.get_by_label(figure).first.locator("text").all_text_contents()
    ]
    return [labels[i : i + columns] for i in range(0, len(labels), columns)]


def test_lanes_and_banks(explain):
    page = explain(HALVES, "--target=cuda:sm_80")
    # As PTX's manual lays out the sums of mma.m16n8k16.
    lanes = read_cells(page, "Lanes", 32)
    assert [row[:8] for row in lanes] == [[r % 8 * 4 + c // 2 for c in range(8)] for r in range(16)]
    # ldmatrix reads 16 bytes of each of 8 rows.
    banks = read_cells(page, "Banks", 32)
    assert len({bank for row in banks[:8] for bank in row[:4]}) == 32


@pytest.mark.parametrize(
    "target", ["vulkan:baseline", "vulkan:rdna3", "amdgpu:gfx942", "cuda:sm_90"]
)
@pytest.mark.parametrize("source", [HALVES, LAYERS], ids=["halves", "layers"])
def test_every_kernel_of_a_gpu_is_drawn(explain, source, target):
    page = explain(source, f"--target={target}")
    for row in page.locator("#graph .pick", has_text="_").all():
        row.click()
        expect(page.get_by_label("Tiling")).to_be_visible()
    expect(page.get_by_label("Lanes").first).to_be_visible()
    expect(page.get_by_label("Banks").first).to_be_visible()


def test_the_array_of_an_npu(explain, root):
    page = explain((root / "examples/matmul_i8.mlir").read_text(), "--target=npu:npu1")
    array = page.get_by_label("Array of tiles")
    expect(array.locator("text", has_text="busy")).to_have_count(16)
    expect(array.locator("text", has_text="of 512 KiB")).to_have_count(4)
    expect(array.locator(".fifo.out")).to_have_count(20)
    expect(page.get_by_label("Timeline").locator("text", has_text="core")).to_have_count(16)


def test_a_log_has_verdicts_and_its_culprit_is_open(explain):
    def dump(name, op):
        return f"""// -----// IR Dump After Pass ({name}) //----- //
func.func @f(%x: f32, %y: f32) -> f32 {{
  %0 = arith.{op} : f32
  return %0 : f32
}}
"""

    steps = [
        ("first", "addf %x, %y"),
        ("idle", "addf %x, %y"),
        ("turn", "addf %y, %x"),
        ("<i>spoil", "subf %y, %x"),
    ]
    page = explain("".join(dump(*step) for step in steps))
    expect(page.locator("#verdict")).to_contain_text("Culprit: <i>spoil")
    expect(page.locator("#passes > details > summary")).to_contain_text(
        ["first results", "1 that changed nothing", "agrees", "WRONG: the culprit"]
    )
    expect(page.locator(".removed")).to_contain_text("arith.addf")
    expect(page.locator(".added")).to_contain_text("arith.subf")


def test_the_log_of_the_npu(explain, corpus):
    page = explain((corpus / "reference/npu-pipeline.log").read_text())
    expect(page.locator("#passes > details[open] > summary")).to_contain_text("distribute-cores")
    expect(page.locator(".added", has_text="amdaie.tile").first).to_be_visible()


@pytest.mark.parametrize(
    ("source", "flag", "phrase"),
    [
        ("func.func @f(", "--target=cpu", "error:"),
        (HALVES, "--function=g", "no function named"),
        (LAYERS, "--dim=rows=3", "d0"),
        (HALVES, "--target=abacus", "abacus"),
        ("aie.device(npu1) {}", "--target=npu:npu1", "a design for the NPU"),
    ],
    ids=range(5),
)
def test_a_refusal_keeps_the_old_page(stepwell, tmp_path, source, flag, phrase):
    (tmp_path / "page.html").write_text("old")
    done = stepwell("explain", "-", flag, "-o", tmp_path / "page.html", input=source, status=1)
    assert phrase in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
