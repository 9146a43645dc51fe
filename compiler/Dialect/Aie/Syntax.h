// The pieces of syntax that the ops of `aie` and `aiex` share.

#ifndef STEPWELL_COMPILER_DIALECT_AIE_SYNTAX_H
#define STEPWELL_COMPILER_DIALECT_AIE_SYNTAX_H

#include "compiler/Dialect/Aie/Aie.h"

namespace stepwell::aie {

/// A keyword, with or without quotes.
ParseResult parseWord(OpAsmParser &parser, StringAttr &word);
ParseResult parseWord(OpAsmParser &parser, OperationState &state, StringRef attribute);
void printWord(OpAsmPrinter &printer, Operation *, StringAttr word);

/// An operand of type `index`: a tile or a lock.
ParseResult parseHandle(OpAsmParser &parser, OperationState &state);
/// A literal, as an attribute of type i32.
ParseResult parseI32(OpAsmParser &parser, OperationState &state, StringRef attribute);

/// `<pkt_type = 0, pkt_id = 1>`.
ParseResult parsePacket(OpAsmParser &parser, Attribute &packet);
void printPacket(OpAsmPrinter &printer, Operation *, Attribute packet);

/// `dense<...>` for a memref of `type`, with its own type left out.
ParseResult parseElements(OpAsmParser &parser, Type type, ElementsAttr &elements);
/// Nothing, or `=` and those.
ParseResult parseContents(OpAsmParser &parser, Type type, ElementsAttr &contents);
void printContents(OpAsmPrinter &printer, Operation *, Type, ElementsAttr contents);

/// The names in `[<size = 8, stride = 1>, ...]`.
using PairNames = std::array<StringRef, 2>;
inline constexpr PairNames kLayoutNames = {"size", "stride"};
inline constexpr PairNames kPaddingNames = {"const_pad_before", "const_pad_after"};
/// Appends both numbers of each pair. The names may be left out.
ParseResult parsePairs(OpAsmParser &parser, PairNames names, SmallVectorImpl<int64_t> &numbers);
void printPairs(OpAsmPrinter &printer, PairNames names, ArrayRef<int64_t> numbers);

/// A literal, or a value of `bits` bits. A constant value is taken as a literal.
ParseResult parseNumber(OpAsmParser &parser, unsigned bits, SmallVectorImpl<OpFoldResult> &numbers);
/// `[1, %n]`, of 64 bits.
ParseResult parseNumberList(OpAsmParser &parser, SmallVectorImpl<OpFoldResult> &numbers);
/// Sets `numbers` and `dynamic`, which must be the last operands.
void addNumbers(OperationState &state, ArrayRef<OpFoldResult> numbers);
/// With commas between them.
void printNumbers(OpAsmPrinter &printer, ArrayRef<OpFoldResult> numbers);

bool isAtValue(OpAsmParser &parser);
void markAsNewest(OperationState &state);
/// The dictionary of all attributes but `shown`, and those that only hold our own form.
void printRest(OpAsmPrinter &printer, Operation *op, ArrayRef<StringRef> shown = {});

/// `aie.logical_tile<CoreTile>(?, ?)`, as a `TileOp`.
ParseResult parseLogicalTile(OpAsmParser &parser, OperationState &state);

} // namespace stepwell::aie

#endif // STEPWELL_COMPILER_DIALECT_AIE_SYNTAX_H
