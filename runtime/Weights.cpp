// Loads weights in three steps: parameters, then the initializer, which may read them, and then
// what it returned. Bytes are used where they lie unless they must be packed or aligned.

#include "runtime/Weights.h"

#include "runtime/ElementType.h"

#include <algorithm>
#include <utility>

namespace stepwell {
namespace {

/// Zeros. They do not come from the device's cache, which would keep them once they are freed.
Status allocateTensor(size_t bytes, HostTensor &tensor) {
  auto mapping = std::make_shared<Mapping>(mapMemory(std::max<size_t>(bytes, 1)));
  if (!*mapping)
    return {SW_OUT_OF_MEMORY, "cannot allocate " + std::to_string(bytes) + " bytes for weights"};
  tensor.bytes = {reinterpret_cast<const char *>(mapping->get()), bytes};
  tensor.owner = std::move(mapping);
  return {};
}

/// For filling what `allocateTensor` gave.
char *dataOf(const HostTensor &tensor) { return const_cast<char *>(tensor.bytes.data()); }

/// Packs or aligns `tensor` as `constant` needs it.
Status arrange(const LateConstant &constant, HostTensor &tensor) {
  const ElementTypeInfo &type = *findElementType(constant.elementType);
  HostTensor source = tensor;
  if (constant.packing.tile != 0) {
    STEPWELL_TRY(allocateTensor(type.bytesFor(constant.packing.storedElements()), tensor));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the packing gives the size.
    pack(constant.packing, type.storedBits, source.bytes.data(), dataOf(tensor));
  } else if (reinterpret_cast<uintptr_t>(source.bytes.data()) % type.bytes != 0) {
    STEPWELL_TRY(allocateTensor(source.bytes.size(), tensor));
    std::ranges::copy(source.bytes, dataOf(tensor));
  }
  return {};
}

/// Leaves `buffer` empty unless the device can use `bytes` in place.
bool borrow(Device &device, std::string_view bytes, DeviceBuffer &buffer) {
  std::optional<DeviceBuffer> inPlace = device.borrow(bytes.data(), bytes.size());
  if (inPlace)
    buffer = std::move(*inPlace);
  return inPlace.has_value();
}

} // namespace

Status Weights::load(Device &device, const ModuleVariant &variant, bool isMapped) {
  constants = variant.lateConstants;
  segments.resize(1 + constants.size());
  storedGlobals = isMapped ? variant.globals : std::string_view(globalsCopy = variant.globals);
  globalsBytes = storedGlobals.size() + variant.zeroedGlobalsBytes;
  if (isMapped && borrow(device, variant.constants, segments[0].buffer))
    return {};
  return copyToDevice(device, variant.constants, segments[0].buffer);
}

Status Weights::lock(std::unique_lock<std::mutex> &guard) {
  if (isTorn)
    return {SW_INVALID_ARGUMENT, "another thread was loading this module's weights when the "
                                 "process forked; load the module again"};
  guard = std::unique_lock(mutex);
  return {};
}

Status Weights::addParameters(const std::string &scope, const std::string &path) {
  std::unique_lock<std::mutex> guard;
  STEPWELL_TRY(lock(guard));
  if (isPrepared)
    return {SW_INVALID_ARGUMENT, "parameters must be added before the module's first context"};
  return parameters.add(scope, path).about(path);
}

Status Weights::prepare(Device &device, const Signature *initializer, const RunInitializer &run) {
  if (isPrepared)
    return {};
  std::unique_lock<std::mutex> guard;
  STEPWELL_TRY(lock(guard));
  if (!isPrepared)
    STEPWELL_TRY(makeSegments(device, initializer, run));
  // This unmaps the files that no segment lies in.
  parameters = {};
  isPrepared = true;
  return {};
}

Status Weights::makeSegments(Device &device, const Signature *initializer,
                             const RunInitializer &run) {
  // All are found first, so that a wrong file is refused before any work.
  std::vector<HostTensor> sources(constants.size());
  for (size_t i = 0; i < constants.size(); ++i)
    if (constants[i].isParameter())
      STEPWELL_TRY(parameters.find(constants[i], sources[i]));
  for (size_t i = 0; i < constants.size(); ++i)
    if (constants[i].isParameter())
      STEPWELL_TRY(makeSegment(device, i, std::exchange(sources[i], {})));
  if (!initializer)
    return {};

  STEPWELL_TRY(initialize(*initializer, run).about("while initializing the module"));
  parameters.releasePages();
  for (size_t i = 0; i < constants.size(); ++i) {
    if (constants[i].isTransient)
      segments[1 + i] = {};
    if (!constants[i].isParameter())
      sources[i] = results[constants[i].result];
  }
  // Each result is now freed as soon as the last segment has been made from it.
  for (const LateConstant &constant : constants)
    if (!constant.isParameter())
      results[constant.result] = {};
  for (size_t i = 0; i < constants.size(); ++i)
    if (!constants[i].isParameter())
      STEPWELL_TRY(makeSegment(device, i, std::exchange(sources[i], {})));
  return {};
}

Status Weights::makeSegment(Device &device, size_t constant, const HostTensor &source) {
  auto &[host, buffer] = segments[1 + constant];
  host = source;
  if (constants[constant].isGlobal())
    return {};
  STEPWELL_TRY(arrange(constants[constant], host));
  if (!borrow(device, host.bytes, buffer)) {
    STEPWELL_TRY(copyToDevice(device, host.bytes, buffer));
    host = {};
  }
  if (host.owner != source.owner && constants[constant].isParameter())
    parameters.releasePages();
  return {};
}

Status Weights::initialize(const Signature &initializer, const RunInitializer &run) {
  results.assign(initializer.info().result_count, {});
  std::vector<sw_output> outputs;
  for (HostTensor &result : results) {
    const sw_value_info &info = *initializer.info().results[outputs.size()];
    result.shape.resize(info.rank);
    bool isDynamic = std::ranges::count(shapeOf(info), SW_DYNAMIC) > 0;
    if (size_t bytes = 0; !isDynamic) {
      STEPWELL_TRY(tensorBytes(*findElementType(info.element_type), shapeOf(info), bytes));
      STEPWELL_TRY(allocateTensor(bytes, result));
    }
    outputs.push_back({.struct_size = sizeof(sw_output),
                       .data = dataOf(result),
                       .capacity = result.bytes.size(),
                       .allocate = isDynamic,
                       .shape = result.shape.data()});
  }
  STEPWELL_TRY(run(outputs));
  adoptBuffers(outputs, results);
  return {};
}

Status Weights::createGlobals(Device &device, DeviceBuffer &buffer) const {
  STEPWELL_TRY(device.allocate(globalsBytes, buffer));
  if (globalsBytes == 0)
    return {};
  HostTensor zeros;
  STEPWELL_TRY(allocateTensor(globalsBytes - storedGlobals.size(), zeros));
  std::unique_ptr<Queue> queue = device.createQueue();
  std::unique_ptr<CommandBuffer> commands = queue->createCommandBuffer();
  auto upload = [&](std::string_view bytes, size_t offset) {
    if (!bytes.empty())
      commands->upload(bytes.data(), buffer.at(offset), bytes.size());
  };
  upload(storedGlobals, 0);
  upload(zeros.bytes, storedGlobals.size());
  commands->barrier();
  for (size_t i = 0; i < constants.size(); ++i)
    if (constants[i].isGlobal())
      upload(segments[1 + i].host.bytes, constants[i].globalsOffset);
  return queue->wait(queue->submit(*commands, nullptr));
}

} // namespace stepwell
