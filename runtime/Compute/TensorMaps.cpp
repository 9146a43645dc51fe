#include "runtime/Compute/TensorMaps.h"

#include "runtime/Text.h"

#include <bit>

namespace stepwell::compute {

static constexpr uint32_t kTileRowBytes = 128;
/// Of a tensor's address and strides.
static constexpr size_t kAlignment = 16;
/// Dynamic sizes could add entries without end.
static constexpr size_t kMostEntries = 4096;

Status TensorMaps::find(const abi::TensorMap &map, const gpu::Launch &launch,
                        EncodedTensorMap &encoded) {
  const gpu::Region &region = launch.buffers[map.buffer].region;
  Tensor tensor{.address = addressOf(region),
                .batches = launch.ownWords[map.sizeWords[0]],
                .rows = launch.ownWords[map.sizeWords[1]],
                .columns = launch.ownWords[map.sizeWords[2]],
                .elementBytes = static_cast<uint32_t>(map.elementBytes),
                .tileRows = static_cast<uint32_t>(map.tileRows)};
  STEPWELL_TRY(check(tensor, region));
  if (uint64_t now = context.generation();
      std::exchange(generation, now) != now || known.size() > kMostEntries)
    known.clear();
  if (auto found = known.find(tensor); found != known.end()) {
    encoded = found->second;
    return {};
  }
  STEPWELL_TRY(encode(tensor, encoded));
  known.emplace(tensor, encoded);
  return {};
}

Status TensorMaps::check(const Tensor &tensor, const gpu::Region &region) {
  uint64_t rows = tensor.batches * tensor.rows;
  uint64_t rowBytes = tensor.columns * tensor.elementBytes;
  auto refuse = [&](const std::string &reason) {
    return Status(SW_PROGRAM_ERROR, "its tensor map of " + counted(rows, "row") + " of " +
                                        counted(rowBytes, "byte") + " " + reason);
  };
  if (rowBytes == 0 || rows == 0 || rows > region.bytes / rowBytes)
    return refuse("is empty, or larger than its buffer of " + counted(region.bytes, "byte"));
  if (rowBytes % kAlignment != 0 || region.offset % kAlignment != 0)
    return refuse("has a row that is not aligned to " + counted(kAlignment, "byte"));
  return {};
}

Status TensorMaps::encode(const Tensor &tensor, EncodedTensorMap &encoded) {
  // The driver counts dimensions from the innermost.
  const uint64_t sizes[] = {tensor.columns, tensor.rows, tensor.batches};
  const uint64_t strides[] = {tensor.columns * tensor.elementBytes,
                              tensor.rows * tensor.columns * tensor.elementBytes};
  const uint32_t box[] = {kTileRowBytes / tensor.elementBytes, tensor.tileRows, 1};
  const uint32_t steps[] = {1, 1, 1};
  return context.use([&] {
    int result = context.api.encodeTensorMap(
        &encoded, kTensorMapTypes[std::countr_zero(tensor.elementBytes)], std::size(sizes),
        tensor.address, sizes, strides, box, steps, kNoInterleave, kSwizzle128Bytes,
        kFetch128BytesToL2, kZerosOutside);
    return context.check(result, "encode a tensor map");
  });
}

} // namespace stepwell::compute
