#include "runtime/Recorder.h"

#include "runtime/Signature.h"
#include "runtime/Text.h"

#include <algorithm>

namespace stepwell {

Status checkRange(const abi::Binding &binding, size_t bytes) {
  size_t size = binding.buffer->bytes;
  if (bytes == 0 || (bytes <= size && static_cast<size_t>(binding.byteOffset) <= size - bytes))
    return {};
  return {SW_PROGRAM_ERROR, "the program reaches for " + counted(bytes, "byte") + " at offset " +
                                std::to_string(binding.byteOffset) + " of a buffer of " +
                                std::to_string(size)};
}

Status countBytes(int64_t elementType, std::span<const int64_t> shape, size_t &bytes) {
  const ElementTypeInfo *type = findElementType(elementType);
  if (!type)
    return {SW_UNSUPPORTED, "a temporary has a type from a newer Stepwell"};
  return tensorBytes(*type, shape, bytes);
}

class Recorder::Reader {
public:
  Reader(const int64_t *list, const int64_t *slots) : next(list), slots(slots) {}

  int64_t word() { return *next++; }
  int64_t operand() {
    int64_t code = word();
    return code & 1 ? slots[code >> 1] : code >> 1;
  }
  template <typename T>
  void operands(int64_t count, std::vector<T> &values) {
    values.clear();
    while (count-- > 0)
      values.push_back(operand());
  }
  abi::Binding binding() { return {reinterpret_cast<abi::Buffer *>(operand()), operand()}; }
  /// Passes a count, and gives that many words.
  const int64_t *section() {
    int64_t count = word();
    return std::exchange(next, next + count);
  }
  const char *text() { return reinterpret_cast<const char *>(section()); }

private:
  const int64_t *next;
  const int64_t *slots;
};

static DeviceAddress addressOf(const abi::Binding &binding) {
  return binding.buffer->at(binding.byteOffset);
}

void Recorder::begin(const Executable &callKernels) {
  kernels = &callKernels;
  observer = commandObserver;
  next = {};
  operations = dispatches = 0;
}

int64_t *Recorder::reserveSlots(size_t count) {
  // Never empty, so that it has an address.
  if (slots.size() <= count)
    slots.resize(count + 1);
  return slots.data();
}

Status Recorder::record(const int64_t *list) {
  Reader reader(list, slots.data());
  while (true) {
    switch (static_cast<abi::Opcode>(reader.word())) {
    case abi::Opcode::End:
      return {};
    case abi::Opcode::Dispatch:
      STEPWELL_TRY(dispatch(reader));
      break;
    case abi::Opcode::Copy:
      STEPWELL_TRY(copy(reader));
      break;
    case abi::Opcode::Fence:
      stream.fence();
      break;
    case abi::Opcode::Wait:
      STEPWELL_TRY(stream.flush());
      break;
    case abi::Opcode::Check:
      STEPWELL_TRY(check(reader));
      break;
    case abi::Opcode::Arena:
      STEPWELL_TRY(allocateArena(reader));
      break;
    case abi::Opcode::Describe:
      STEPWELL_TRY(describe(reader));
      break;
    default:
      return {SW_INVALID_MODULE, "the module holds an unknown command"};
    }
  }
}

template <typename Add>
Status Recorder::issue(Add add) {
  if (!observer) [[likely]]
    return stream.record(add);
  STEPWELL_TRY(stream.flush());
  STEPWELL_TRY(stream.record(add));
  uint64_t before = stream.deviceNanoseconds();
  next.start = std::chrono::steady_clock::now();
  STEPWELL_TRY(stream.flush());
  std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - next.start;
  uint64_t onDevice = stream.deviceNanoseconds() - before;
  next.nanoseconds = onDevice > 0 ? onDevice : elapsed.count();
  (*observer)(std::exchange(next, {}));
  return {};
}

Status Recorder::describe(Reader &list) {
  Reader reader(list.section(), slots.data());
  if (!observer) [[likely]]
    return {};
  next.name = reader.text();
  next.location = reader.text();
  std::vector<OperandBytes> operands(reader.word());
  for (OperandBytes &operand : operands) {
    operand.isPartial = reader.word() != 0;
    int64_t elementType = reader.word();
    reader.operands(reader.word(), numbers);
    STEPWELL_TRY(countBytes(elementType, numbers, operand.bytes));
  }
  next.bytes = estimateTraffic(operands);
  return {};
}

Status Recorder::dispatch(Reader &reader) {
  int64_t kernel = reader.word();
  int64_t bindingCount = reader.word();
  int64_t scalarCount = reader.word();
  int64_t kernelOperations = reader.operand();
  addresses.clear();
  while (bindingCount-- > 0)
    addresses.push_back(addressOf(reader.binding()));
  reader.operands(scalarCount, scalars);
  next.operations = kernelOperations;
  return issue([&](CommandBuffer &commands) {
    commands.dispatch(*kernels, kernel, addresses, scalars);
    operations += kernelOperations;
    ++dispatches;
  });
}

Status Recorder::copy(Reader &reader) {
  abi::Binding source = reader.binding();
  abi::Binding target = reader.binding();
  size_t bytes = reader.operand();
  STEPWELL_TRY(checkRange(source, bytes));
  STEPWELL_TRY(checkRange(target, bytes));
  next = {.name = "copy", .bytes = 2 * bytes};
  return issue(
      [&](CommandBuffer &commands) { commands.copy(addressOf(source), addressOf(target), bytes); });
}

Status Recorder::check(Reader &reader) {
  int64_t count = reader.word();
  const char *message = reader.text();
  bool holds = reader.operand() != 0;
  reader.operands(count, numbers);
  return holds ? Status() : Status(SW_PROGRAM_ERROR, fillIn(message, numbers));
}

Status Recorder::allocateArena(Reader &reader) {
  int64_t *results = &slots[reader.word()];
  items.resize(reader.word());
  for (ArenaItem &item : items) {
    item.birth = reader.word();
    item.death = reader.word();
    int64_t elementType = reader.word();
    reader.operands(reader.word(), numbers);
    size_t bytes = 0;
    STEPWELL_TRY(countBytes(elementType, numbers, bytes));
    item.bytes = static_cast<int64_t>(bytes);
  }

  auto *known = std::ranges::find(planned, items, &Planned::items);
  if (known == planned.end()) {
    std::optional<ArenaPlan> plan = planArena(items);
    if (!plan)
      return {SW_OUT_OF_MEMORY, "the sum of the temporaries' sizes overflows 64 bits"};
    known = &planned[plansMade++ % planned.size()];
    *known = {items, std::move(*plan)};
  }
  abi::Buffer *buffer = nullptr;
  STEPWELL_TRY(stream.allocate(known->plan.bytes, buffer));
  results[0] = reinterpret_cast<int64_t>(buffer);
  std::ranges::copy(known->plan.offsets, results + 1);
  return {};
}

} // namespace stepwell
