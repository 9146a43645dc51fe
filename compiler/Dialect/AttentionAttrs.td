// How attention runs.

def Sw_AttentionScheduleAttr : Sw_Attr<"AttentionSchedule", "attention_schedule"> {
  let summary = "Attention as an online softmax over blocks of keys";
  let description = [{
    Vectors run along the rows, and both products use a microkernel of `instruction` with `tile` =
    [rows, vectors], on copies of `keys` keys and values at a time. With up to `most_rows_in_place`
    rows nothing is copied: `in_place_rows` rows at a time read the keys and values where they are.
  }];
  let parameters = (ins StringRefParameter<>:$instruction, Sw_Integers:$tile, "int64_t":$keys,
                        "int64_t":$most_rows_in_place, "int64_t":$in_place_rows);
}
