// Reads the index of a `.safetensors` file: eight bytes that give the length of a JSON header,
// that header, and then the tensors' bytes.

#ifndef STEPWELL_RUNTIME_SAFETENSORS_H
#define STEPWELL_RUNTIME_SAFETENSORS_H

#include "runtime/Status.h"

#include <map>
#include <vector>

namespace stepwell {

struct StoredTensor {
  /// As the file spells it, such as "BF16".
  std::string dtype;
  /// `SW_TYPE_NONE` if Stepwell has no type that is stored in that way.
  sw_element_type elementType = SW_TYPE_NONE;
  std::vector<int64_t> shape;
  /// A part of the file, at any alignment. With a known type, it is exactly what the shape needs.
  std::string_view bytes;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

/// Safe on any bytes, and reads only the header. If the file is of another kind that holds
/// weights, the error names that kind.
Status readSafetensors(std::string_view file, StoredTensors &tensors);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_SAFETENSORS_H
