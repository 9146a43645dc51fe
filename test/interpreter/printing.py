"""Gives a file of functions a `main` that calls each on random data and prints all that it made.

An index argument named `%i3` is 3, and `%minus3` is -3. Floats are small multiples of a half, so
every sum is exact in any order.
"""

import re
import zlib

import numpy as np

SIGNATURE = re.compile(r"func\.func @(\w+)\((.*?)\)\s*(?:->\s*\(?(.*?)\)?\s*)?\{\n", re.DOTALL)
TYPE = r"\w+(?:<[\w?]+>)?"


def split_type(text):
    """ "tensor<2x3xf32>" gives "tensor", (2, 3) and "f32"."""
    shaped = re.fullmatch(r"(\w+)<((?:\d+x)*)(\w+)>", text)
    if not shaped:
        return "", (), text
    return shaped[1], tuple(map(int, shaped[2].split("x")[:-1])), shaped[3]


def draw(rng, shape, element):
    if element == "i1":
        return str((rng.random(shape) < 0.6).tolist()).lower()
    if "f" in element:
        return str((rng.integers(-4, 5, shape) / 2).tolist())
    half = 2 ** (min(int(element[1:]), 64) - 1)
    return str(rng.integers(-half, half - 1, shape, endpoint=True).tolist())


def transfer(kind, name, type_):
    """The operands and types with which a transfer moves the whole of `name`."""
    _, shape, element = split_type(type_)
    place = f"{name}[{', '.join(['%origin'] * len(shape))}]"
    vector = re.sub(r"^\w+", "vector", type_)
    if kind == "write":
        return f"vector.transfer_write {name}_lanes, {place} : {vector}, {type_}"
    return (
        f"{name}_pad = ub.poison : {element}\n"
        f"{name}_read = vector.transfer_read {place}, {name}_pad : {type_}, {vector}\n"
        f"vector.print {name}_read : {vector}"
    )


def make_argument(rng, name, type_):
    kind, shape, element = split_type(type_)
    if type_ == "index":
        number = re.fullmatch(r"%(i|minus)(\d+)", name)
        return f"{name} = arith.constant {'-' * (number[1] == 'minus')}{number[2]} : index"
    values = draw(rng, shape, element)
    if not kind:
        return f"{name} = arith.constant {values}" + ("" if type_ == "i1" else f" : {type_}")
    if kind != "memref":
        return f"{name} = arith.constant dense<{values}> : {type_}"
    return (
        f"{name}_lanes = arith.constant dense<{values}> : {type_.replace('memref', 'vector')}\n"
        f"{name} = memref.alloc() : {type_}\n{transfer('write', name, type_)}"
    )


def print_value(name, type_):
    if split_type(type_)[0] in ("tensor", "memref"):
        return transfer("read", name, type_)
    return f"vector.print {name} : {type_}"


def add_main(text):
    callers, calls = [], []
    for function, parameters, returned in SIGNATURE.findall(text):
        rng = np.random.default_rng(zlib.crc32(function.encode()))
        arguments = dict(re.findall(rf"(%\w+): ({TYPE})", parameters))
        results = {f"%result{i}": t for i, t in enumerate(re.findall(TYPE, returned))}
        changed = {name: t for name, t in arguments.items() if t.startswith("memref")}
        callers += [
            f"func.func private @print_{function}() {{",
            f'vector.print str "@{function}\\n"',
            "%origin = arith.constant 0 : index",
            *(make_argument(rng, *argument) for argument in arguments.items()),
            f"{', '.join(results)} {'=' * bool(results)} call @{function}({', '.join(arguments)})"
            f" : ({', '.join(arguments.values())}) -> ({', '.join(results.values())})",
            *(print_value(*value) for value in (results | changed).items()),
            "return\n}",
        ]
        calls.append(f"call @print_{function}() : () -> ()")
    return "\n".join([text, *callers, "func.func @main() {", *calls, "return\n}\n"])


def by_function(printed):
    """The lines that each function's call printed. The order of a sum decides a zero's sign."""
    sections = re.sub(r"-0(?![.\d])", "0", printed).split("@")[1:]
    return {lines[0]: lines[1:] for lines in map(str.splitlines, sections)}
