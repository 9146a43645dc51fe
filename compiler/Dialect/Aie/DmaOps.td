// The level below FIFOs: locks, buffer descriptors, flows and switches.

def Aie_LockOp : Aie_Op<"lock"> {
  let summary = "A counting semaphore of a tile, which starts at `init`, an integer of any type";
  let arguments = (ins Index:$tile, OptionalAttr<I32Attr>:$id, OptionalAttr<StrAttr>:$sym_name);
  let results = (outs Index:$result);
  let assemblyFormat = "`(` $tile (`,` $id^)? `)` attr-dict";
}

def Aie_UseLockOp : Aie_NumbersOp<Aie_Dialect, "use_lock",
    (ins Index:$lock, Aie_Word<["Acquire", "AcquireGreaterEqual", "Release"]>:$action), "n == 1"> {
  let summary = "Acquire or release a lock, by the one number";
}

class Aie_TileRegionOp<string mnemonic, list<Trait> traits = []>
    : Aie_Op<mnemonic, !listconcat(traits, [HasParent<"DeviceOp">])> {
  let arguments = (ins Index:$tile);
  let results = (outs Index:$result);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = "`(` $tile `)` $body attr-dict";
}

// The descriptors that a tile's DMA starts with.
def Aie_MemOp : Aie_TileRegionOp<"mem">;
def Aie_MemTileDmaOp : Aie_TileRegionOp<"memtile_dma">;
def Aie_ShimDmaOp : Aie_TileRegionOp<"shim_dma">;

def Aie_DmaStartOp : Aie_Op<"dma_start", [Terminator]> {
  let summary = "Queue the chain of descriptors at `first`, and go on at `next`";
  let arguments = (ins Aie_Direction:$direction, I32Attr:$channel,
                       OptionalAttr<I32Attr>:$repeat_count);
  let results = (outs I1:$result);
  let successors = (successor AnySuccessor:$first, AnySuccessor:$next);
  let assemblyFormat = [{
    `(` custom<Word>($direction) `,` $channel `,` $first `,` $next
    (`,` `repeat_count` `=` $repeat_count^)? `)` attr-dict
  }];
}

def Aie_DmaOp : Aie_Op<"dma", [NoTerminator]> {
  let summary = "Queue a ring of descriptors, each in a region";
  let arguments = (ins Aie_Direction:$direction, I32Attr:$channel);
  let results = (outs I1:$result);
  let regions = (region VariadicRegion<SizedRegion<1>>:$descriptors);
  let assemblyFormat = [{
    `(` custom<Word>($direction) `,` $channel `)` attr-dict ` ` `[` $descriptors `]`
  }];
}

def Aie_DmaBdOp : Aie_NumbersOp<Aie_Dialect, "dma_bd",
    (ins AnyMemRef:$buffer, DenseI64ArrayAttr:$padding), "n >= 2 && n % 2 == 0"> {
  let summary = "A buffer descriptor";
  let description = [{
    The numbers are the offset, the length or -1 for the whole buffer, and then a size and a stride
    for each dimension. `padding` has the elements before and after each dimension.
  }];
}

def Aie_BdPacketOp : Aie_Op<"dma_bd_packet"> {
  let summary = "Send the descriptor of this block as a packet";
  let arguments = (ins I32Attr:$packet_type, I32Attr:$packet_id);
  let assemblyFormat = "`(` $packet_type `,` $packet_id `)` attr-dict";
}

def Aie_NextBdOp : Aie_Op<"next_bd", [Terminator]> {
  let successors = (successor AnySuccessor:$next);
  let assemblyFormat = "$next attr-dict";
}

def Aie_ShimAllocationOp : Aie_Op<"shim_dma_allocation", [HasParent<"DeviceOp">]> {
  let summary = "A name for a shim's channel, which is on `tile` or else in `column`";
  let arguments = (ins StrAttr:$label, Optional<Index>:$tile, Aie_Direction:$direction,
                       I32Attr:$channel, DefaultValuedOptionalAttr<I32Attr, "0">:$column);
  let hasCustomAssemblyFormat = 1;
}

def Aie_FlowOp : Aie_Op<"flow", [HasParent<"DeviceOp">]> {
  let summary = "A stream that owns its ports";
  let arguments = (ins Index:$source, StrAttr:$source_bundle, I32Attr:$source_channel,
                       Index:$target, StrAttr:$target_bundle, I32Attr:$target_channel);
  let assemblyFormat = [{
    `(` $source `,` custom<Word>($source_bundle) `:` $source_channel `,`
        $target `,` custom<Word>($target_bundle) `:` $target_channel `)` attr-dict
  }];
}

def Aie_PacketFlowOp : Aie_Op<"packet_flow", [HasParent<"DeviceOp">, NoTerminator]> {
  let summary = "A route for the packets with one id";
  let arguments = (ins I32Attr:$id);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = "`(` $id `)` $body attr-dict";
}

class Aie_PacketEndOp<string mnemonic> : Aie_Op<mnemonic, [HasParent<"PacketFlowOp">]> {
  let arguments = (ins Index:$tile, StrAttr:$bundle, I32Attr:$channel);
  let assemblyFormat = "`<` $tile `,` custom<Word>($bundle) `:` $channel `>` attr-dict";
}
def Aie_PacketSourceOp : Aie_PacketEndOp<"packet_source">;
def Aie_PacketDestOp : Aie_PacketEndOp<"packet_dest">;

// What routing makes of flows.
def Aie_SwitchboxOp : Aie_TileRegionOp<"switchbox", [NoTerminator]>;
def Aie_ShimMuxOp : Aie_TileRegionOp<"shim_mux", [NoTerminator]>;

def Aie_ConnectOp : Aie_Op<"connect"> {
  let arguments = (ins StrAttr:$source_bundle, I32Attr:$source_channel,
                       StrAttr:$target_bundle, I32Attr:$target_channel);
  let assemblyFormat = [{
    `<` custom<Word>($source_bundle) `:` $source_channel `,`
        custom<Word>($target_bundle) `:` $target_channel `>` attr-dict
  }];
}

def Aie_AmselOp : Aie_Op<"amsel"> {
  let summary = "A name that joins packet rules to the outputs of a switch";
  let arguments = (ins I32Attr:$arbiter, I32Attr:$selector);
  let results = (outs Index:$result);
  let assemblyFormat = "`<` $arbiter `>` `(` $selector `)` attr-dict";
}

def Aie_MasterSetOp : Aie_Op<"masterset"> {
  let arguments = (ins StrAttr:$bundle, I32Attr:$channel, Variadic<Index>:$selectors);
  let results = (outs Index:$result);
  let assemblyFormat = "`(` custom<Word>($bundle) `:` $channel `,` $selectors `)` attr-dict";
}

def Aie_PacketRulesOp : Aie_Op<"packet_rules", [NoTerminator]> {
  let arguments = (ins StrAttr:$bundle, I32Attr:$channel);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = "`(` custom<Word>($bundle) `:` $channel `)` $body attr-dict";
}

def Aie_RuleOp : Aie_Op<"rule"> {
  let arguments = (ins I32Attr:$mask, I32Attr:$value, Index:$selector);
  let assemblyFormat = "`(` $mask `,` $value `,` $selector `)` attr-dict";
}

def Aie_WireOp : Aie_Op<"wire"> {
  let summary = "Restates which switches are neighbours";
  let arguments = (ins Index:$source, StrAttr:$source_bundle, Index:$target,
                       StrAttr:$target_bundle);
  let assemblyFormat = [{
    `(` $source `:` custom<Word>($source_bundle) `,` $target `:` custom<Word>($target_bundle) `)`
    attr-dict
  }];
}
