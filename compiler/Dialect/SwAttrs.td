// The attributes that every phase may meet.

include "compiler/Dialect/SwBase.td"

def Sw_TargetAttr : Sw_Attr<"Target", "target"> {
  let summary = "The chip that a variant is compiled for";
  let description = [{
    `features` is a comma-separated list of everything that the code may use beyond the baseline
    of `architecture`. `chip` only tunes instruction scheduling. For a GPU, `architecture` is that
    of the host, and `features` are those of runtime/GpuFeatures.h.
  }];
  let parameters = (ins StringRefParameter<>:$name, StringRefParameter<>:$architecture,
                        StringRefParameter<>:$chip, StringRefParameter<>:$features);
}

def Sw_LoopNestAttr : Sw_Attr<"LoopNest", "nest"> {
  let summary = "Loops over the elements of one tensor of a kernel";
  let description = [{
    The tensor is what op number `op` of the kernel computes, or inserts. `order` lists its
    dimensions, outermost first; one that is left out is walked together with the next. Each is cut
    into `tiles` of that many elements, or left whole for 0, and tiles run in parallel. One step
    computes `lanes` elements along the dimension `along`, in each of `rows` rows along `across`.
  }];
  let parameters = (ins "int64_t":$op, Sw_Integers:$order, Sw_Integers:$tiles, "int64_t":$along,
                        "int64_t":$lanes, "int64_t":$across, "int64_t":$rows);
}

def Sw_LoopScheduleAttr : Sw_Attr<"LoopSchedule", "loop_schedule"> {
  let summary = "The schedule that fits any kernel";
  let description = [{
    The last of `nests` computes the kernel's results, and with them whatever they are made from.
    Each nest before it computes a long reduction, in parts that threads share. Other reductions
    run where they are needed, `reduction_lanes` elements at a time.
  }];
  let parameters = (ins "int64_t":$reduction_lanes,
                        OptionalArrayRefParameter<"LoopNestAttr">:$nests);
  let assemblyFormat = "`<` `reduction_lanes` `=` $reduction_lanes (`,` $nests^)? `>`";
}

include "compiler/Dialect/AttentionAttrs.td"
include "compiler/Dialect/DataAttrs.td"
include "compiler/Dialect/MatmulAttrs.td"
include "compiler/Dialect/SignatureAttrs.td"
