// The runtime sequence: what the NPU's controller does with the host's buffers.

def Aie_RuntimeSequenceOp : Aie_Op<"runtime_sequence", [HasParent<"DeviceOp">, NoTerminator]> {
  let summary = "One run of a design. The block's arguments come from the host";
  let arguments = (ins OptionalAttr<StrAttr>:$label);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let skipDefaultBuilders = 1;
  // With a block that has those arguments, and needs no terminator.
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$arguments,
                                 CArg<"::llvm::StringRef", "{}">:$label)>];
}

def Aiex_DmaMemcpyNdOp : Aie_NumbersOp<Aiex_Dialect, "npu.dma_memcpy_nd",
    (ins AnyMemRef:$buffer, FlatSymbolRefAttr:$metadata, I64Attr:$id,
         DefaultValuedOptionalAttr<BoolAttr, "false">:$issue_token), "n == 12"> {
  let summary = "Fill descriptor `id` of a shim, and queue it on the channel `metadata`";
  let description = [{
    The numbers are four offsets, four sizes and four strides, in elements and outermost first. The
    form with three strides is read by its own rule for offsets, and held in this one.
  }];
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "::mlir::Value":$buffer, "::llvm::ArrayRef<int64_t>":$offsets,
      "::llvm::ArrayRef<int64_t>":$sizes, "::llvm::ArrayRef<int64_t>":$strides, "int64_t":$id,
      "::llvm::StringRef":$metadata, "bool":$issueToken)>];
}

def Aiex_DmaWaitOp : Aiex_Op<"npu.dma_wait"> {
  let summary = "Wait for one token of the channel `symbol`";
  let arguments = (ins FlatSymbolRefAttr:$symbol);
  let assemblyFormat = "attr-dict";
}

def Aiex_SyncOp : Aie_NumbersOp<Aiex_Dialect, "npu.sync", (ins), "n == 6"> {
  let summary = "Wait for tokens: column, row, direction, channel, and how many columns and rows";
}

class Aiex_TaskOp<string mnemonic> : Aiex_Op<mnemonic> {
  let summary = "Fill descriptors with a chain, to be started later";
  let results = (outs Index:$result);
  let regions = (region MinSizedRegion<1>:$body);
}

def Aiex_ConfigureTaskOp : Aiex_TaskOp<"dma_configure_task"> {
  let arguments = (ins Index:$tile, Aie_Direction:$direction, I32Attr:$channel,
                       OptionalAttr<AnyAttr>:$packet);
  let assemblyFormat = [{
    `(` $tile `,` custom<Word>($direction) `,` $channel (`,` custom<Packet>($packet)^)? `)` $body
    attr-dict
  }];
}

def Aiex_ConfigureTaskForOp : Aiex_TaskOp<"dma_configure_task_for"> {
  let arguments = (ins FlatSymbolRefAttr:$symbol);
  let assemblyFormat = "$symbol $body attr-dict";
}

class Aiex_UseTaskOp<string mnemonic> : Aiex_Op<mnemonic> {
  let arguments = (ins Index:$task);
  let assemblyFormat = "`(` $task `)` attr-dict";
}
def Aiex_StartTaskOp : Aiex_UseTaskOp<"dma_start_task">;
def Aiex_AwaitTaskOp : Aiex_UseTaskOp<"dma_await_task">;
def Aiex_FreeTaskOp : Aiex_UseTaskOp<"dma_free_task">;

def Aiex_SetLockOp : Aie_NumbersOp<Aiex_Dialect, "set_lock", (ins Index:$lock), "n == 1">;

def Aiex_RtpWriteOp : Aie_NumbersOp<Aiex_Dialect, "npu.rtp_write",
    (ins FlatSymbolRefAttr:$buffer), "n == 2"> {
  let summary = "Write a word of a tile's buffer: its index, and the value";
}

// An address is inside the attribute `buffer`, or inside the tile at `column` and `row`, or whole.
def Aiex_Write32Op : Aie_NumbersOp<Aiex_Dialect, "npu.write32", (ins), "n == 2"> {
  let summary = "Write a word: its address, and the value";
}

def Aiex_MaskWrite32Op : Aie_NumbersOp<Aiex_Dialect, "npu.maskwrite32", (ins), "n == 3"> {
  let summary = "Write bits of a word: its address, the value, and the mask";
}

def Aiex_BlockWriteOp : Aiex_Op<"npu.blockwrite"> {
  let arguments = (ins MemRefOf<[I32]>:$data, UI32Attr:$address);
  let assemblyFormat = "`(` $data `)` attr-dict `:` type($data)";
}

def Aiex_WriteBdOp : Aiex_Op<"npu.writebd"> {
  let summary = "Fill a descriptor with the fields that the attributes give";
  let assemblyFormat = "attr-dict";
}

def Aiex_AddressPatchOp : Aie_NumbersOp<Aiex_Dialect, "npu.address_patch",
    (ins UI32Attr:$addr, I32Attr:$arg_idx), "n == 1"> {
  let summary = "Aim a shim's descriptor at an argument, from the byte that the number gives";
}

def Aiex_PushQueueOp : Aie_NumbersOp<Aiex_Dialect, "npu.push_queue",
    (ins I32Attr:$column, I32Attr:$row, Aie_Direction:$direction, I32Attr:$channel), "n == 2"> {
  let summary = "Queue a task: its first descriptor, and how often it repeats";
}

def Aiex_LoadPdiOp : Aiex_Op<"npu.load_pdi"> {
  let summary = "Load the design `device_ref`";
  let assemblyFormat = "attr-dict";
}

def Aiex_ConfigureOp : Aiex_Op<"configure", [NoTerminator]> {
  let summary = "Load another design of the module, for the ops inside";
  let arguments = (ins FlatSymbolRefAttr:$symbol);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = "$symbol $body attr-dict";
}

def Aiex_RunOp : Aiex_Op<"run", [HasParent<"ConfigureOp">]> {
  let summary = "Run a sequence of the design that is loaded";
  let arguments = (ins FlatSymbolRefAttr:$symbol, Variadic<AnyType>:$values);
  let assemblyFormat = "$symbol `(` $values `)` `:` `(` type($values) `)` attr-dict";
}
