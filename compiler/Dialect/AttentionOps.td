// Attention.

def Sw_AttentionOp : Sw_Op<"attention", [AttrSizedOperandSegments, DestinationStyleOpInterface,
                                         RecursiveMemoryEffects]> {
  let summary = "Softmax attention, whole or as one step of a running sum";
  let description = [{
    `indexing_maps` has a map for each operand, as in linalg. Each picks distinct loops, and that
    of `scale` none. The maps give every loop a role, and a role may have any number of loops:

    | Role   | Indexes the result | And                                                      |
    |--------|--------------------|----------------------------------------------------------|
    | row    | yes                | neither `key` nor `value`                                |
    | column | yes                | `value`, and nothing else                                |
    | batch  | yes                | any other operands                                       |
    | depth  | no                 | `query`, perhaps `key`, and nothing else                 |
    | key    | no                 | any of `key`, `value` and `mask`                         |

    All arithmetic is in f32, or in f64 if any operand is; a result is rounded to its type once.
    For each batch and row, and each key j:

        s[j] = scale * log2(e) * sum over the depth of query * key[j]
        s[j] = region(s[j])                    if there is a region
        s[j] = mask[j] ? s[j] : -infinity      for a mask of i1
        s[j] = s[j] + mask[j] * log2(e)        for one of floats; a finite mask does not overflow

    The region takes the score, and then either nothing or the position along every loop, which is
    0 for columns and the depth.

    With three destinations, `acc`, `max` and `sum`, the op adds these keys to a running softmax.
    The last two are indexed by the batches and rows. A score of -infinity weighs 0 whatever `max'`
    is, and a NaN does not count for `max'`.

        max' = the greatest of max and all s[j]
        sum' = sum * 2^(max - max') + sum over j of 2^(s[j] - max')
        acc' = acc * 2^(max - max') + sum over j of 2^(s[j] - max') * value[j]

    With one destination, which is not read, it starts from `acc` = `sum` = 0 and `max` = -infinity,
    and gives `acc' / sum'`. That is NaN for a row whose keys are all masked, and 0 if there are no
    keys at all. A key that is masked out may be skipped, and with it any NaN that it holds. With
    `zero_if_undefined`, a row whose `sum'` is 0 or NaN counts as masked whole, and gives 0.
  }];
  let arguments = (ins RankedTensorOf<[AnyFloat]>:$query, RankedTensorOf<[AnyFloat]>:$key,
                       RankedTensorOf<[AnyFloat]>:$value, AnyFloat:$scale,
                       Optional<RankedTensorOf<[I1, AnyFloat]>>:$mask,
                       Variadic<RankedTensorOf<[AnyFloat]>>:$destinations,
                       AffineMapArrayAttr:$indexing_maps, UnitAttr:$zero_if_undefined);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region MaxSizedRegion<1>:$region);
  let assemblyFormat = [{
    attr-dict `ins` `(` $query `,` $key `,` $value `,` $scale
    `:` type($query) `,` type($key) `,` type($value) `,` type($scale) `)`
    (`mask` `(` $mask^ `:` type($mask) `)`)?
    `outs` `(` $destinations `:` type($destinations) `)` ($region^)? `->` type($results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    enum class Role { Batch, Row, Column, Depth, Key };
    /// Operand numbers. The mask's holds only if there is one.
    enum : unsigned { kQuery, kKey, kValue, kScale, kMask };

    ::mlir::MutableOperandRange getDpsInitsMutable() { return getDestinationsMutable(); }
    /// Whether it has three destinations, and so reads them.
    bool isOnline() { return getDestinations().size() == 3; }
    /// The operand number of the first destination.
    unsigned getOutputNumber() { return getMask() ? kMask + 1 : kMask; }
    ::llvm::SmallVector<::mlir::AffineMap> getIndexingMapsArray();
    unsigned getNumLoops();
    ::llvm::SmallVector<Role> getRoles();
    /// The roles that `maps` would give this op's loops, or nothing if one would have none.
    std::optional<::llvm::SmallVector<Role>> findRoles(::llvm::ArrayRef<::mlir::AffineMap> maps);
    /// An operand and its dimension that have the size of `loop`: a static one, if any is.
    std::pair<::mlir::Value, unsigned> getLoopSource(unsigned loop);
    ::llvm::SmallVector<int64_t> getStaticLoopRanges();
    /// f32 or f64.
    ::mlir::FloatType getArithmeticType();
  }];
}

def Sw_ScoreOp : Sw_Op<"score", [Pure, Terminator, HasParent<"AttentionOp">]> {
  let summary = "Ends the region of an attention";
  let arguments = (ins AnyFloat:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}
