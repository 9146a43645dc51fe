// How kernels run on an NPU's array of cores.

include "compiler/Dialect/SwBase.td"

def Sw_NpuScheduleAttr : Sw_Attr<"NpuSchedule", "npu_schedule"> {
  let summary = "Tiles of a result, spread over a rectangle of cores";
  let description = [{
    A core computes `m` by `n` elements at a time. The `rows` cores of a column take neighbouring
    tiles along the loop `row_loop`, and the `columns` along `column_loop`. A contraction advances
    by `k` in each step, and a memory tile holds the operands of `steps` steps in one object. A core
    has `results` buffers for its tile: with 2, it goes on while the last one leaves.
  }];
  let parameters = (ins "int64_t":$m, "int64_t":$n, "int64_t":$k, "int64_t":$steps,
                        "int64_t":$rows, "int64_t":$row_loop, "int64_t":$columns,
                        "int64_t":$column_loop, "int64_t":$results);
}
