// Builds the constant lists that `HostTable::record` walks, and the code that fills their slots.
// A function of 10,000 dispatches is then one call and some data, and LLVM has nothing to do.

#ifndef STEPWELL_COMPILER_HAL_COMMANDLIST_H
#define STEPWELL_COMPILER_HAL_COMMANDLIST_H

#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Dialect/Index.h"
#include "runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace stepwell {

class CommandList {
public:
  /// `function` is still empty. Code is emitted wherever `b` is at the time.
  CommandList(Emitter &b, LLVM::LLVMFuncOp function, const LLVMTypeConverter &converter);

  void add(abi::Opcode opcode, ArrayRef<int64_t> fields = {});
  void addWords(ArrayRef<int64_t> fields) { llvm::append_range(words, fields); }
  /// Each adds a count of words, and then those.
  void addText(StringRef text);
  void addSection(function_ref<void()> addBody);
  /// A value that is not a constant gets a slot of its own, which is set where it is defined.
  void addOperand(Value value);
  void addOperand(Index value);

  /// Has the runtime go through what was added since the last time.
  void flush();
  /// Flushes, and returns from the function if anything has failed.
  void leaveIfFailed();
  void finish();

  /// Calls the entry of the host table that is at byte `entry`. One with a result may fail.
  Value call(size_t entry, Type result, ValueRange arguments);

  /// Returns the first.
  int64_t reserveSlots(int64_t count) { return std::exchange(slotCount, slotCount + count); }
  Value getAddress(int64_t slot) { return native.offset(slots, 8 * slot); }
  /// A pointer or an index that the runtime has put in `slot`.
  Value loadSlot(int64_t slot, Type type);
  /// The address of a struct of these words. It is not on the stack, which may be small.
  Value spill(ValueRange fields);
  Value toWord(Value scalar);

  /// Whether something may have, on the way to the insertion point.
  bool mayHaveFailed = false;

private:
  Value record();

  Emitter &b;
  NativeBuilder native;
  LLVM::LLVMFuncOp function;
  const LLVMTypeConverter &converter;
  std::string name;
  SmallVector<int64_t, 0> words;
  size_t flushed = 0;
  Value slots;
  int64_t slotCount = 0;
  LLVM::ConstantOp slotCountOp;
  DenseMap<Value, int64_t> slotOf;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_COMMANDLIST_H
