// An argument or a result of a function, and its type.

#ifndef STEPWELL_TOOLS_VALUE_H
#define STEPWELL_TOOLS_VALUE_H

#include "stepwell/runtime.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

/// The most dimensions that a value may have. It is NumPy's limit too.
inline constexpr size_t kMaxRank = 64;

struct Type {
  sw_element_type element = SW_TYPE_NONE;
  /// In a signature, a size may be `SW_DYNAMIC`.
  std::vector<int64_t> shape;
  /// `f32` as opposed to `tensor<f32>`.
  bool isScalar = false;

  static Type of(const sw_value_info &info);

  size_t elementBytes() const { return sw_element_type_size(element); }
  /// Throws if it overflows.
  size_t byteSize() const;
  size_t elementCount() const { return byteSize() / elementBytes(); }

  /// Whether a value of type `given` may be passed for this one. A scalar and a tensor of rank 0
  /// stand for each other.
  bool accepts(const Type &given) const;

  /// Such as "2x3xf32".
  std::string shortSpelling() const;
  /// Such as "tensor<2x3xf32>".
  std::string mlirSpelling() const;
};

/// Gives memory of at least that many bytes, or throws.
using Allocator = std::function<std::shared_ptr<char>(size_t bytes)>;

/// Dense and row-major. Copies share their elements.
struct Value {
  Type type;
  std::shared_ptr<char> storage;

  /// Its elements are undefined.
  static Value allocate(Type type, const Allocator &allocator);

  char *data() const { return storage.get(); }
  std::string_view bytes() const { return {data(), type.byteSize()}; }
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_VALUE_H
