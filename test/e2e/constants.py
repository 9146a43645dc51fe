"""The ways that programs write a constant tensor."""

from e2e.tensors import is_float, widen

KINDS = ("literal", "hex", "resource", "util_global", "ml_program_global")


def literal(values, element):
    if values.ndim:
        return f"[{', '.join(literal(row, element) for row in values)}]"
    # Seventeen digits name the value exactly, and MLIR needs the point.
    return f"{values:.17e}" if is_float(element) else str(values)


def define_constant(kind, name, values, tensor):
    """Returns the lines that go before the function, and the op that gives the value inside it."""
    digits = values.tobytes().hex().upper()
    dense = f'dense<"0x{digits}">' if values.size else "dense<>"
    if kind == "literal" and values.size:
        return [], f"arith.constant dense<{literal(widen(values), tensor.element)}> : {tensor}"
    if kind in ("literal", "hex"):
        return [], f"arith.constant {dense} : {tensor}"
    if kind == "resource":
        # A blob opens with its alignment, in four little-endian bytes.
        section = f'{{-# dialect_resources: {{builtin: {{{name}: "0x08000000{digits}"}}}} #-}}'
        return [section], f"arith.constant dense_resource<{name}> : {tensor}"
    if kind == "util_global":
        declaration = f"util.global private @{name} = {dense} : {tensor}"
        return [declaration], f"util.global.load @{name} : {tensor}"
    assert kind == "ml_program_global", kind
    declaration = f"ml_program.global private @{name}({dense} : {tensor}) : {tensor}"
    return [declaration], f"ml_program.global_load_const @{name} : {tensor}"
