// AMD's `aie` and `aiex` dialects. Their parsers take every generation of the syntax since 2024.
// Their printers write that of `kRelease`, wherever it can say the same.

#ifndef STEPWELL_COMPILER_DIALECT_AIE_AIE_H
#define STEPWELL_COMPILER_DIALECT_AIE_AIE_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"

namespace stepwell::aie {

using namespace mlir;

/// A tag of Xilinx/mlir-aie.
inline constexpr llvm::StringLiteral kRelease = "v1.2.1";

/// A parser puts this on an op that it found in the syntax of late 2026, since the compiler of that
/// time gives a design another meaning: it waits for room in a full task queue.
inline constexpr llvm::StringLiteral kNewestSyntaxAttr = "sw.newest_syntax";

/// One loop of a DMA's addressing, in elements. Lists of them start with the outermost.
struct Dimension {
  int64_t size;
  int64_t stride;
};

enum class Port : uint8_t { Produce, Consume };

class AieDialect : public Dialect {
public:
  explicit AieDialect(MLIRContext *context);
  static constexpr StringLiteral getDialectNamespace() { return "aie"; }

  std::optional<ParseOpHook> getParseOperationHook(StringRef name) const override;
  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override;
  Type parseType(DialectAsmParser &parser) const override;
  void printType(Type type, DialectAsmPrinter &printer) const override;
};

/// Each of the two loads the other.
class AiexDialect : public Dialect {
public:
  explicit AiexDialect(MLIRContext *context);
  static constexpr StringLiteral getDialectNamespace() { return "aiex"; }

  std::optional<ParseOpHook> getParseOperationHook(StringRef name) const override;
};

/// The constants and values of an op that has `numbers`.
template <typename Op>
SmallVector<OpFoldResult> getNumbers(Op op) {
  return getMixedValues(op.getNumbers(), op.getDynamic(), op.getContext());
}

/// AMD's attributes, such as `#aie.packet_info<pkt_type = 0, pkt_id = 3>`, are kept as text. This
/// gives each number that `key` has in one. `attribute` may be null.
SmallVector<int64_t> readField(Attribute attribute, StringRef key);

} // namespace stepwell::aie

MLIR_DECLARE_EXPLICIT_TYPE_ID(::stepwell::aie::AieDialect)
MLIR_DECLARE_EXPLICIT_TYPE_ID(::stepwell::aie::AiexDialect)

#define GET_TYPEDEF_CLASSES
#include "compiler/Dialect/Aie/AieTypes.h.inc"

#define GET_OP_CLASSES
#include "compiler/Dialect/Aie/AieOps.h.inc"

#endif // STEPWELL_COMPILER_DIALECT_AIE_AIE_H
