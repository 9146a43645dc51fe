"""Writes a dispatch in each generation of IREE's syntax."""

import re
from dataclasses import dataclass, field

GENERATIONS = ("early_2023", "mid_2024", "august_2024", "late_2024", "current")


def encoding(operand, types="f32, f32, f32", maps="(m, k)|(k, n)|(m, n)", more=""):
    loops = "(b, m, n, k)" if "b" in maps else "(m, n, k)"
    listed = ", ".join(f"affine_map<{loops} -> {results}>" for results in maps.split("|"))
    return (
        f"#iree_encoding.encoding<operand_index = {operand} : index, op_type = matmul, "
        f"element_types = [{types}], user_indexing_maps = [{listed}]{more}>"
    )


@dataclass(frozen=True)
class View:
    name: str
    tensor: str
    # The bound type, with its dynamic sizes.
    spelling: str
    sizes: list


@dataclass
class Dispatch:
    name: str
    generation: str = "current"
    constants: int = 0
    # The body of the export's count region, whose workload is %w.
    count: str = ""
    lines: list = field(default_factory=list)

    def __post_init__(self):
        self.age = len(GENERATIONS) - 1 - GENERATIONS.index(self.generation)
        self.prefix = "flow" if self.age else "iree_tensor_ext"
        self.add(*(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 4, 8, 16, 64)))

    @property
    def layout(self):
        if self.age >= 2:
            bindings = "<0, storage_buffer, ReadOnly>, <1, storage_buffer>, <2, storage_buffer>"
            return f"<push_constants = {self.constants}, sets = [<0, bindings = [{bindings}]>]>"
        bindings = ", ".join(['#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">'] * 3)
        constants = f"constants = {self.constants}, " if self.constants else ""
        return f"<{constants}bindings = [{bindings}], flags = Indirect>"

    def add(self, *lines):
        self.lines += lines

    def word(self, name, ordinal):
        where = f"[{ordinal}]" if self.age > 2 else f" layout({self.layout}) ordinal({ordinal})"
        self.add(f"{name} = hal.interface.constant.load{where} : i32")

    def size(self, name, ordinal, workload=0):
        """An index from the two words at `ordinal`."""
        self.word(f"{name}_low", ordinal)
        self.word(f"{name}_high", ordinal + 1)
        self.add(
            f"{name}_32 = arith.constant 32 : i64",
            f"{name}_l = arith.extui {name}_low : i32 to i64",
            f"{name}_h = arith.extui {name}_high : i32 to i64",
            f"{name}_s = arith.shli {name}_h, {name}_32 : i64",
            f"{name}_o = arith.ori {name}_l, {name}_s : i64",
            f"{name}_i = arith.index_castui {name}_o : i64 to index",
            f"{name}_a = util.assume.int {name}_i<umin = 0, umax = 9007199254740991> : index",
            f"{name} = {self.prefix}.dispatch.workload.ordinal {name}_a, {workload} : index",
        )

    def subspan(self, name, binding, access, tensor, *dynamic, offset="%c0"):
        where = f"binding({binding})"
        if self.age >= 2:
            where = f"set(0) {where}"
        where = (
            f"{where} type(storage_buffer)" if self.age > 2 else f"layout({self.layout}) {where}"
        )
        spelling = f"!{self.prefix}.dispatch.tensor<{access}:{tensor}>"
        spelling += "{" + ", ".join(dynamic) + "}" if dynamic else ""
        flags = " flags(ReadOnly)" if access == "readonly" else ""
        self.add(
            f"{name} = hal.interface.binding.subspan {where} alignment(64) offset({offset}){flags}"
            f" : {spelling}"
        )
        given = iter(dynamic)
        shape = re.match(r"tensor<((?:[\d?]+x)*)", tensor)[1].split("x")[:-1]
        return View(name, tensor, spelling, [next(given) if s == "?" else s for s in shape])

    @staticmethod
    def _slice(view, offsets, sizes):
        offsets = offsets or ", ".join("0" for _ in view.sizes)
        strides = ", ".join("1" for _ in view.sizes)
        sizes = sizes or ", ".join(view.sizes)
        return f"{view.name}, offsets = [{offsets}], sizes = [{sizes}], strides = [{strides}]"

    def load(self, name, view, offsets=None, sizes=None, tensor=None):
        self.add(
            f"{name} = {self.prefix}.dispatch.tensor.load {self._slice(view, offsets, sizes)}"
            f" : {view.spelling} -> {tensor or view.tensor}"
        )

    def store(self, value, view, offsets=None, sizes=None, tensor=None):
        self.add(
            f"{self.prefix}.dispatch.tensor.store {value}, {self._slice(view, offsets, sizes)}"
            f" : {tensor or view.tensor} -> {view.spelling}"
        )

    def __str__(self):
        function = "\n".join([f"func.func @{self.name}() {{", *self.lines, "return", "}"])
        if self.age in (1, 2) and not self.count:
            return function + "\n"
        automatic = {
            4: "flow.dispatch.workgroup_count_from_dag_root %w",
            3: "flow.dispatch.workgroup_count_from_slice",
        }.get(self.age, f"{self.prefix}.dispatch.workgroup_count_from_slice(%w)")
        count = (self.count or f"%x, %y, %z = {automatic}") + "\n"
        count += "hal.return %x, %y, %z : index, index, index\n}"
        arguments = "(%device: !hal.device, %w: index)"
        if self.age:
            count = f"attributes {{workgroup_size = [8 : index]}} {{\n^bb0{arguments}:\n{count}"
        else:
            count = f"count{arguments} -> (index, index, index) {{\n{count} attributes {{a = 1}}"
        # Upstream no longer parses this form of the SPIR-V attribute.
        target = (
            '<"vulkan", "spirv", {limits = #spirv.resource_limits<cooperative_matrix_nv = []>}>'
        )
        target = f", target = {target}" if self.age == 4 else f" target({target})"
        return (
            f"hal.executable private @{self.name}_executable {{\n"
            f"hal.executable.variant public @variant{target} {{\n"
            f"hal.executable.export public @{self.name} ordinal(0)"
            f" layout(#hal.pipeline.layout{self.layout}) {count}\n"
            f"builtin.module {{\n{function}\n}}\n}}\n}}\n"
        )
