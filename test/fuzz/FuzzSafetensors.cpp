// Any bytes are either refused with a reason, or read as tensors that lie inside them and have the
// bytes that their shapes need.

#include "runtime/ElementType.h"
#include "runtime/Safetensors.h"

#include <cassert>

using namespace stepwell;

static void exercise(std::string_view file) {
  StoredTensors tensors;
  if (Status status = readSafetensors(file, tensors); status.failed()) {
    assert(status.code() == SW_INVALID_PARAMETERS && *status.message());
    return;
  }
  for (const auto &[name, tensor] : tensors) {
    assert(tensor.bytes.begin() >= file.begin() && tensor.bytes.end() <= file.end());
    size_t elements = 1;
    for (int64_t size : tensor.shape)
      elements *= size;
    const ElementTypeInfo *type = findElementType(tensor.elementType);
    assert(!type || type->bytesFor(elements) == tensor.bytes.size());
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view bytes(reinterpret_cast<const char *>(data), size);
  exercise(bytes);
  // As a header too, since a mutation that changes its length would hide the rest of the reader.
  uint64_t headerBytes = size;
  std::string file(reinterpret_cast<const char *>(&headerBytes), sizeof headerBytes);
  exercise(file.append(bytes).append(64, '\0'));
  return 0;
}
