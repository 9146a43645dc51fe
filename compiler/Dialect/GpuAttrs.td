// How kernels run on a GPU. Counts of threads and of registers are powers of 2.

include "compiler/Dialect/SwBase.td"

def Sw_GpuLoopsAttr : Sw_Attr<"GpuLoops", "gpu_loops"> {
  let summary = "The schedule that fits any kernel on a GPU";
  let description = [{
    A row is a position along the dimensions `rows` of the kernel's result. A team of `team` threads
    shares each row: first the reductions that the row needs, and then its elements. A thread takes
    `run` neighbouring elements at a time. A workgroup has `threads / team` teams. The threads of a
    team are neighbours, unless teams are `interleaved`.

    With `parts` over 1, an earlier launch cuts the kernel's reduction in up to so many parts.
  }];
  let parameters = (ins "int64_t":$threads, Sw_Integers:$rows, "int64_t":$team, "bool":$interleaved,
                        "int64_t":$run, "int64_t":$parts);
}

def Sw_GpuTransposeAttr : Sw_Attr<"GpuTranspose", "gpu_transpose"> {
  let summary = "Squares that turn round in shared memory";
  let description = [{
    A workgroup computes a square of `side` elements with its threads along the result's dimension
    `read`, and stores it with them along `written`.
  }];
  let parameters = (ins "int64_t":$threads, "int64_t":$side, "int64_t":$read, "int64_t":$written);
}

def Sw_GpuMatmulAttr : Sw_Attr<"GpuMatmul", "gpu_matmul"> {
  let summary = "A contraction as a batch of matmuls, in tiles of registers";
  let description = [{
    The loops `m`, `n` and `k` are each flattened, and the others are batches. `n` indexes input 1,
    or input 0 if `swapped`. A workgroup has `threads` along m and n, and each of them holds `tile`
    sums. One step takes `depth` along k, through shared memory if it is `staged`, and multiplies
    with `instruction`: "fma", or "dot" for four bytes at once.
  }];
  let parameters = (ins Sw_Integers:$m, Sw_Integers:$n, Sw_Integers:$k, "bool":$swapped,
                        Sw_Integers:$threads, Sw_Integers:$tile, "int64_t":$depth, "bool":$staged,
                        StringRefParameter<>:$instruction);
}

def Sw_GpuMmaAttr : Sw_Attr<"GpuMma", "gpu_mma"> {
  let summary = "A contraction on matrix cores";
  let description = [{
    `m`, `n`, `k` and `swapped` are as for `gpu_matmul`. A workgroup has `subgroups` along m and n,
    and computes `tile`. One step takes `depth` along k, and shared memory holds `stages` steps.
    They get there through registers, or straight from memory if `asynchronous`.

    Workgroups run down bands of `band` rows of tiles, so that those which run together share
    their operands. With `splits` over 1, each takes only so much of k, and a second launch adds up.
  }];
  let parameters = (ins Sw_Integers:$m, Sw_Integers:$n, Sw_Integers:$k, "bool":$swapped,
                        StringRefParameter<>:$instruction, Sw_Integers:$subgroups, Sw_Integers:$tile,
                        "int64_t":$depth, "int64_t":$stages, "bool":$asynchronous, "int64_t":$band,
                        "int64_t":$splits);
}

def Sw_GpuAttentionAttr : Sw_Attr<"GpuAttention", "gpu_attention"> {
  let summary = "Attention as an online softmax, with a block of weights in shared memory";
  let description = [{
    A workgroup has `threads` along the rows, and along the keys or columns. `tile` gives the rows,
    keys and columns that each thread holds.
  }];
  let parameters = (ins Sw_Integers:$threads, Sw_Integers:$tile);
}

def Sw_GpuMmaAttentionAttr : Sw_Attr<"GpuMmaAttention", "gpu_mma_attention"> {
  let summary = "Attention as an online softmax between two matmuls on matrix cores";
  let description = [{
    Each of `subgroups` has its own rows. `tile` gives a workgroup's rows, the keys of one step, and
    its columns. `stages` and `asynchronous` are as for `gpu_mma`.
  }];
  let parameters = (ins StringRefParameter<>:$instruction, "int64_t":$subgroups, Sw_Integers:$tile,
                        "int64_t":$stages, "bool":$asynchronous);
}

def Sw_ShaderAttr : Sw_Attr<"Shader", "shader"> {
  let summary = "What runtime/Abi.h says of a shader, and the features that it needs";
  let parameters = (ins StringRefParameter<>:$name, "int64_t":$buffers, "int64_t":$slots,
                        "bool":$has_record, "int64_t":$words, "int64_t":$threads,
                        "int64_t":$dynamic_shared_bytes, Sw_Integers:$tensor_maps,
                        "::mlir::ArrayAttr":$messages,
                        StringRefParameter<>:$needs);
}
