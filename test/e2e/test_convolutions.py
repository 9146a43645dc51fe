"""Convolutions, which run as matmuls whose image is gathered a block at a time."""

from e2e.cases import Group, seeded
from e2e.harness import on_every_device
from e2e.layers import add, layered, moved, relu

# For each dimension of space: its letter in the image, once padded, in the result and in a filter.
SPACE = {"d": "Dzl", "h": "Hyi", "w": "Wxj"}


def convolution(name, image, filters, letters, sizes, dynamic="", **options):
    """An image has the letters n, g (groups), c and those of `SPACE`; a filter has f for n."""
    stride, dilation = options.get("stride", 1), options.get("dilation", 1)
    left, right, sums = options.get("types", "f32 f32 f32").split()
    zero_points = options.get("zero_points", (0, 0))

    def rename(position):
        return "".join(SPACE[x][position] if x in SPACE else x for x in image)

    def build(layers):
        x = layers.input(image, left)
        w = layers.input(filters, right, options.get("constant", False))
        if "pad" in options:
            amounts = dict.fromkeys(SPACE, options["pad"])
            x = layers.pad(x, rename(0), amounts, options.get("pad_value", zero_points[0]))
        indices = list(image)
        for axis, letter in enumerate(image):
            if letter in SPACE:
                _, place, tap = SPACE[letter]
                reach = dilation * (layers.sizes[tap] - 1) + 1
                layers.define(place, x.letters[axis], f"(d0 - {reach}) floordiv {stride} + 1")
                indices[axis] = f"{place} * {stride} + {tap} * {dilation}"
        result = rename(1).replace("c", "f")
        if not options.get("fused"):
            return layers.contract(x, w, layers.fill(result, sums), [indices, filters], zero_points)
        start = moved(layers, layers.input("f", sums), result)
        y = layers.contract(x, w, start, [indices, filters], zero_points)
        y = add(layers, y, layers.input(result, sums))
        return relu(layers, y) if sums == "f32" else y

    return layered(name, build, letters, sizes, dynamic)


def in_both_layouts(name, sizes, dynamic="", **options):
    """Sizes are (n, h, w, c, f, i, j)."""
    return [
        convolution(f"{name}_{image}", image, filters, "nhwcfij", sizes, dynamic, **options)
        for image, filters in (("nhwc", "ijcf"), ("nchw", "fcij"))
    ]


SAME = {"pad": (1, 1)}
# Rows of the image that are shorter than a vector, and sums over several cache blocks.
ANY_SIZE = [(2, 9, 11, 21, 19, 3, 3), (1, 1, 1, 3, 5, 3, 3), (3, 7, 5, 131, 37, 3, 3)]
ANY_SIZE += [(1, 37, 35, 64, 17, 3, 3), (0, 5, 5, 3, 7, 3, 3), (1, 5, 5, 0, 7, 3, 3)]

FLOAT = [
    *in_both_layouts("same", [(2, 7, 7, 64, 40, 3, 3)], constant=True, fused=True, **SAME),
    *in_both_layouts("strided", [(1, 19, 32, 12, 21, 3, 3)], stride=2, pad=(0, 1), pad_value=2),
]
FORMS = [
    *in_both_layouts("any_size", ANY_SIZE, "nhwcf", fused=True, **SAME),
    *in_both_layouts("valid", [(2, 12, 18, 5, 33, 2, 3)]),
    *in_both_layouts("stem", [(1, 23, 29, 3, 16, 7, 7)], stride=2, pad=(3, 3), constant=True),
    *in_both_layouts("dilated", [(1, 13, 17, 9, 8, 3, 2)], dilation=3, pad=(4, 2)),
    *in_both_layouts("one_channel", [(2, 11, 13, 1, 6, 5, 5)], pad=(2, 2)),
    *in_both_layouts("pointwise", [(2, 7, 7, 70, 50, 1, 1)], fused=True),
    *in_both_layouts("pointwise_strided", [(1, 14, 14, 40, 24, 1, 1)], stride=2, constant=True),
    *in_both_layouts("long_sum", [(1, 4, 4, 1024, 9, 3, 3)], **SAME),
    *in_both_layouts("half", [(1, 9, 9, 20, 18, 3, 3)], types="f16 f16 f32", **SAME),
    convolution("line_nwc", "nwc", "jcf", "nwcfj", [(2, 70, 24, 17, 5)], "nw", pad=(4, 0)),
    convolution("line_ncw", "ncw", "fcj", "nwcfj", [(2, 70, 24, 17, 5)], stride=3),
    convolution(
        "volume_last", "ndhwc", "lijcf", "ndhwcflij", [(1, 4, 5, 6, 8, 9, 2, 3, 3)], **SAME
    ),
    convolution("volume_first", "ncdhw", "fclij", "ndhwcflij", [(2, 4, 5, 6, 3, 9, 3, 2, 3)]),
    convolution("groups_last", "nhwgc", "gfijc", "nhwgcfij", [(2, 6, 7, 3, 8, 12, 3, 3)], **SAME),
    convolution("groups_first", "ngchw", "fgcij", "nhwgcfij", [(2, 6, 7, 3, 4, 5, 3, 3)], **SAME),
    convolution("mixed_last", "nhwc", "fcij", "nhwcfij", [(1, 8, 9, 10, 11, 3, 3)]),
    convolution("mixed_first", "nchw", "ijcf", "nhwcfij", [(1, 8, 9, 70, 11, 3, 3)], **SAME),
]
BYTES = [
    *in_both_layouts("bytes", [(1, 9, 10, 19, 21, 3, 3)], types="i8 i8 i32", **SAME),
    *in_both_layouts(
        "zero_points",
        [(2, 7, 6, 32, 18, 3, 3)],
        types="i8 i8 i32",
        zero_points=(-128, 7),
        fused=True,
        **SAME,
    ),
]


def random_convolution(seed):
    rng = seeded("convolution", seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    space, groups = pick("w", "hw", "hw", "dhw"), pick("", "", "g")
    taps = "".join(SPACE[x][2] for x in space)
    image = pick(f"n{space}{groups}c", f"n{groups}c{space}", f"{groups}c{space}n")
    filters = pick(f"{taps}{groups}cf", f"{groups}fc{taps}", f"{groups}f{taps}c")
    options = {
        "stride": pick(1, 1, 2, 3, 5),
        "dilation": pick(1, 1, 2),
        "types": pick("f32 f32 f32", "f32 f32 f32", "f64 f64 f64", "i8 i8 i32", "u8 i8 i32"),
        "constant": pick(False, True),
        "fused": pick(False, True),
    }
    if pick(False, True, True):
        options |= {"pad": (pick(0, 1, 3), pick(0, 1, 2)), "pad_value": pick(0, 0, 3)}
    if options["types"].endswith("i32"):
        options["zero_points"] = (pick(0, 9), pick(0, -3))
    sizes = {"n": pick(1, 2, 5), "g": 3, "c": pick(1, 2, 3, 8, 13, 32, 70), "f": pick(4, 9, 16, 50)}
    for letter, tap in zip(space, taps, strict=True):
        sizes[tap] = pick(1, 2, 3, 3)
        sizes[letter] = options["dilation"] * (sizes[tap] - 1) + pick(1, 2, 7, 8, 24 // len(space))
    may_vary = "n" + space + ("" if options["constant"] else "cf")
    dynamic = [letter for letter in may_vary if pick(False, False, False, True)]
    name = f"random_convolution_{seed}"
    return convolution(
        name, image, filters, list(sizes), [list(sizes.values())], dynamic, **options
    )


@on_every_device(
    Group("convolution_float", FLOAT, "float"),
    Group("convolution_forms", FORMS),
    Group("convolution_i8", BYTES, "i8"),
    Group("convolution_random", [random_convolution(seed) for seed in range(4)]),
    Group("convolution_sweep", [random_convolution(seed) for seed in range(4, 200)], long=True),
)
def test_convolution(check_case, group, case, device):
    check_case(group, case, device)
