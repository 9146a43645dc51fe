// A tensor in host memory that the runtime keeps between calls.

#ifndef STEPWELL_RUNTIME_HOSTTENSOR_H
#define STEPWELL_RUNTIME_HOSTTENSOR_H

#include "stepwell/runtime.h"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace stepwell {

/// Its bytes never change, so copies share them.
struct HostTensor {
  std::shared_ptr<const void> owner;
  std::string_view bytes;
  std::vector<int64_t> shape;
};

/// Gives each tensor the buffer that a call allocated for its output, if there is one.
inline void adoptBuffers(std::span<const sw_output> outputs, std::span<HostTensor> tensors) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (sw_buffer *buffer = outputs[i].buffer) {
      tensors[i].owner = std::shared_ptr<sw_buffer>(buffer, sw_buffer_release);
      tensors[i].bytes = {static_cast<const char *>(sw_buffer_data(buffer)), outputs[i].size};
    }
  }
}

} // namespace stepwell

#endif // STEPWELL_RUNTIME_HOSTTENSOR_H
