#include "compiler/HAL/CommandList.h"

#include "mlir/IR/Matchers.h"

namespace stepwell {

/// The word of a constant, if that is small enough to be an operand.
static std::optional<int64_t> getImmediate(Value value) {
  APInt bits;
  if (FloatAttr number; matchPattern(value, m_Constant(&number)))
    bits = number.getValue().bitcastToAPInt();
  else if (!matchPattern(value, m_ConstantInt(&bits)))
    return std::nullopt;
  bits = bits.zextOrTrunc(64);
  return bits.isSignedIntN(63) ? std::optional(bits.getSExtValue()) : std::nullopt;
}

CommandList::CommandList(Emitter &b, LLVM::LLVMFuncOp function, const LLVMTypeConverter &converter)
    : b(b), native(b, function.getLoc()), function(function), converter(converter),
      name((function.getName() + ".commands").str()) {
  b.setInsertionPointToStart(&function.front());
  slotCountOp = native.integer(0).getDefiningOp<LLVM::ConstantOp>();
  slots = call(offsetof(abi::HostTable, slots), native.pointerType(), slotCountOp.getResult());
  native.propagateIfNull(slots);
  mayHaveFailed = false;
}

void CommandList::add(abi::Opcode opcode, ArrayRef<int64_t> fields) {
  words.push_back(static_cast<int64_t>(opcode));
  addWords(fields);
}

void CommandList::addSection(function_ref<void()> addBody) {
  words.push_back(0);
  int64_t start = std::ssize(words);
  addBody();
  words[start - 1] = std::ssize(words) - start;
}

void CommandList::addText(StringRef text) {
  size_t count = text.size() / 8 + 1;
  words.push_back(count);
  words.append(count, 0);
  std::memcpy(words.end() - count, text.data(), text.size());
}

void CommandList::addOperand(Value value) {
  if (std::optional<int64_t> number = getImmediate(value)) {
    words.push_back(abi::immediateOperand(*number));
    return;
  }
  auto [entry, isNew] = slotOf.try_emplace(value, slotCount);
  words.push_back(abi::slotOperand(entry->second));
  if (!isNew)
    return;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(value);
  spill(isa<LLVM::LLVMPointerType>(value.getType()) ? value : toWord(value));
}

void CommandList::addOperand(Index value) {
  if (value.known() && llvm::isInt<63>(*value.known()))
    words.push_back(abi::immediateOperand(*value.known()));
  else
    addOperand(value.get(b));
}

Value CommandList::call(size_t entry, Type result, ValueRange arguments) {
  mayHaveFailed |= static_cast<bool>(result);
  Values all = {function.getArgument(1)};
  llvm::append_range(all, arguments);
  return native.call(function.getArgument(0), entry, result, all);
}

Value CommandList::record() {
  add(abi::Opcode::End);
  Value start = native.offset(LLVM::AddressOfOp::create(b, native.pointerType(), name),
                              8 * std::exchange(flushed, words.size()));
  return call(offsetof(abi::HostTable, record), b.getI32Type(), start);
}

void CommandList::flush() {
  if (flushed != words.size())
    record();
}

void CommandList::leaveIfFailed() {
  if (mayHaveFailed || flushed != words.size())
    sw::PropagateOp::create(b, record());
  mayHaveFailed = false;
}

void CommandList::finish() {
  slotCountOp.setValueAttr(b.getI64IntegerAttr(slotCount));
  if (words.empty())
    return;
  b.setInsertionPoint(function);
  LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI64Type(), words.size()),
                         /*isConstant=*/true, LLVM::Linkage::Private, name,
                         b.getI64TensorAttr(words), /*alignment=*/8);
}

Value CommandList::loadSlot(int64_t slot, Type type) {
  Value value = native.bridge(native.load(converter.convertType(type), slots, 8 * slot), type);
  slotOf[value] = slot;
  return value;
}

Value CommandList::spill(ValueRange fields) {
  int64_t first = reserveSlots(std::ssize(fields));
  for (auto [i, field] : llvm::enumerate(fields))
    LLVM::StoreOp::create(b, field, getAddress(first + i));
  return getAddress(first);
}

Value CommandList::toWord(Value scalar) {
  return native.toWord(native.bridge(scalar, converter.convertType(scalar.getType())));
}

} // namespace stepwell
