// Emits the C calling conventions of runtime/Abi.h, for kernels and for host code alike.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_NATIVECALLS_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_NATIVECALLS_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace stepwell {

class NativeBuilder {
public:
  NativeBuilder(OpBuilder &builder, Location location) : builder(builder), location(location) {}

  Type pointerType() const { return LLVM::LLVMPointerType::get(builder.getContext()); }
  Value integer(int64_t value, unsigned width = 64);
  Value offset(Value pointer, int64_t bytes);
  Value load(Type type, Value pointer, int64_t byteOffset);

  /// Calls the function that `table` holds at `byteOffset`. A null `result` is `void`.
  Value call(Value table, size_t byteOffset, Type result, ValueRange arguments);

  /// Leaves the function with a failing status if `pointer` is null.
  void propagateIfNull(Value pointer);

  /// A struct of `fields`, in a stack slot that lasts until the function returns.
  Value spill(ValueRange fields);
  Value allocate(Type type);

  /// A NUL-terminated constant. Equal strings share one.
  Value string(StringRef text, SymbolTableCollection &symbols);

  /// A scalar's bits in the low end of an i64, and back.
  Value toWord(Value scalar);
  Value fromWord(Value word, Type type);

  /// Stands for `value` as `type` until both sides have been converted.
  Value bridge(Value value, Type type);

  /// An internal function that returns a status, with an entry block.
  LLVM::LLVMFuncOp createFunction(StringRef name, ArrayRef<Type> arguments);

private:
  OpBuilder &builder;
  Location location;
};

/// Moves all but the terminator of `body` to the insertion point.
void moveBody(OpBuilder &b, Block &body);

/// Reads the arguments of `kernel` from the bindings and scalars of `function`, and replaces those
/// that are scalars. Buffers are bindings in order. Scalars hold each buffer's dynamic sizes and
/// each scalar argument, in the order of the arguments.
void unpackArguments(OpBuilder &b, sw::KernelOp kernel, LLVM::LLVMFuncOp function,
                     function_ref<void(Value buffer, Value data, ValueRange dynamicSizes)> take);

/// Replaces each assert by a branch that calls the function at `failOffset` in the environment,
/// the first argument of `function`, and returns its status.
void lowerAsserts(LLVM::LLVMFuncOp function, size_t failOffset, SymbolTableCollection &symbols);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_NATIVECALLS_H
