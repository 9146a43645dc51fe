// Passes arguments to a function and places its results.

#include "runtime/CallFrame.h"

#include "runtime/CallerStruct.h"
#include "runtime/ElementType.h"
#include "runtime/Text.h"

#include <algorithm>
#include <numeric>

namespace stepwell {
namespace {

const ElementTypeInfo &typeOf(const sw_value_info &value) {
  return *findElementType(value.element_type);
}

} // namespace

bool CallFrame::Range::overlaps(const Range &other) const {
  auto distance = reinterpret_cast<uintptr_t>(other.start) - reinterpret_cast<uintptr_t>(start);
  return bytes > 0 && other.bytes > 0 && (distance < bytes || -distance < other.bytes);
}

bool CallFrame::Range::isAligned(size_t alignment) const {
  return (reinterpret_cast<uintptr_t>(start) & (alignment - 1)) == 0;
}

Status CallFrame::begin(const Signature &callee, const sw_input *input, size_t inputCount,
                        sw_output *output, size_t outputCount) {
  signature = &callee;
  inputs.clear();
  inputRanges.clear();
  words.clear();
  STEPWELL_TRY(callee.checkCounts(inputCount, outputCount));
  for (size_t index = 0; index < inputCount; ++index, input = nextStruct(input)) {
    size_t bytes = 0;
    STEPWELL_TRY(checkStruct(*input, "sw_input"));
    STEPWELL_TRY(callee.checkArgument(index, *input, bytes));
    inputs.push_back(input);
    inputRanges.push_back({static_cast<const std::byte *>(input->data), bytes});
  }
  STEPWELL_TRY(callee.checkAgreement(inputs));
  for (size_t index = 0; index < inputCount; ++index)
    STEPWELL_TRY(passArgument(index));

  for (size_t index = 0; index < outputCount; ++index, output = nextStruct(output)) {
    results.push_back({output});
    // Now, so that a bad output is refused before the function has changed any global. A tensor
    // that we allocate waits until it is asked for, when temporaries may have made room.
    const sw_value_info &info = *callee.info().results[index];
    std::span<const int64_t> shape = shapeOf(info);
    if (info.is_scalar || (!output->allocate && std::ranges::count(shape, SW_DYNAMIC) == 0))
      STEPWELL_TRY(place(index, shape));
  }
  return {};
}

Status CallFrame::passArgument(size_t index) {
  const sw_value_info &parameter = *signature->info().arguments[index];
  Range range = inputRanges[index];
  if (parameter.is_scalar) {
    uint64_t bits = typeOf(parameter).load(range.start, 0);
    words.push_back(parameter.element_type == SW_TYPE_I1 ? bits != 0 : bits);
    return {};
  }
  abi::Buffer *buffer = nullptr;
  if (std::optional<DeviceBuffer> inPlace = device.borrow(range.start, range.bytes);
      inPlace && range.isAligned(typeOf(parameter).part().bytes)) {
    buffer = stream.view(*inPlace);
  } else {
    STEPWELL_TRY(stream.allocate(range.bytes, buffer));
    STEPWELL_TRY(stream.record([&](CommandBuffer &commands) {
      commands.upload(range.start, buffer->at(0), range.bytes);
    }));
  }
  words.push_back(reinterpret_cast<uintptr_t>(buffer));
  for (size_t dimension = 0; dimension < parameter.rank; ++dimension)
    if (parameter.shape[dimension] == SW_DYNAMIC)
      words.push_back(inputs[index]->shape[dimension]);
  return {};
}

Status CallFrame::place(size_t index, std::span<const int64_t> shape) {
  const sw_value_info &info = *signature->info().results[index];
  Result &result = results[index];
  sw_output &output = *result.output;
  size_t bytes = 0;
  if (Status status = tensorBytes(typeOf(info), shape, bytes); status.failed())
    return status.about(signature->nameResult(index));
  output.size = bytes;
  result.elementCount = std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
  if (output.shape)
    std::ranges::copy(shape, output.shape);
  auto subject = [&] {
    return signature->nameResult(index) + " is " +
           (info.is_scalar ? info.type : spellTensor(info.element_type, shape));
  };

  if (output.allocate) {
    if (Status status = device.hostAllocator().allocate(bytes, result.memory); status.failed())
      return status.about(subject());
    stream.addHeldBytes(bytes);
    result.range = {result.memory->data(), bytes};
  } else {
    if (size_t capacity = output.data ? output.capacity : 0; capacity < bytes)
      return {SW_OUTPUT_TOO_SMALL, subject() + " and needs " + counted(bytes, "byte") +
                                       ", but its output holds " + std::to_string(capacity)};
    Range range{static_cast<std::byte *>(output.data), bytes};
    for (size_t other = 0; other < results.size(); ++other)
      if (range.overlaps(results[other].range))
        return {SW_INVALID_ARGUMENT, "the memory for " + signature->nameResult(index) +
                                         " overlaps that for result " + std::to_string(other)};
    result.range = range;
  }
  result.isPlaced = true;
  return {};
}

Status CallFrame::tensorResult(size_t index, const int64_t *shape, abi::Buffer *&buffer) {
  const sw_value_info &info = *signature->info().results[index];
  Result &result = results[index];
  if (!result.isPlaced)
    STEPWELL_TRY(place(index, {shape, info.rank}));
  Range range = result.range;
  if (std::optional<DeviceBuffer> inPlace = device.borrow(range.start, range.bytes);
      inPlace && range.isAligned(typeOf(info).part().bytes) &&
      std::ranges::none_of(inputRanges, [&](Range input) { return range.overlaps(input); })) {
    buffer = stream.view(*inPlace);
    return {};
  }
  STEPWELL_TRY(stream.allocate(range.bytes, result.staged));
  buffer = result.staged;
  return {};
}

Status CallFrame::deliver() {
  auto target = [](const Result &result) { return const_cast<std::byte *>(result.range.start); };
  for (const Result &result : results)
    if (result.staged)
      STEPWELL_TRY(stream.record([&](CommandBuffer &commands) {
        commands.download(result.staged->at(0), target(result), result.range.bytes);
      }));
  STEPWELL_TRY(stream.flush());

  for (size_t index = 0; index < results.size(); ++index) {
    const sw_value_info &info = *signature->info().results[index];
    Result &result = results[index];
    if (info.is_scalar)
      typeOf(info).store(target(result), 0, result.bits);
    typeOf(info).clearPadding(target(result), result.elementCount);
    result.output->buffer = reinterpret_cast<sw_buffer *>(result.memory.release());
  }
  return {};
}

} // namespace stepwell
