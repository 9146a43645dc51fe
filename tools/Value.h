// An argument or a result of a function, and its type.

#ifndef STEPWELL_TOOLS_VALUE_H
#define STEPWELL_TOOLS_VALUE_H

#include "tools/Element.h"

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

  const ElementTypeInfo &info() const { return infoOf(element); }
  /// These throw if the size overflows.
  size_t elementCount() const;
  size_t byteSize() const { return info().bytesFor(elementCount()); }
  /// A complex element is two numbers.
  size_t numberCount() const { return elementCount() * info().partCount(); }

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

  /// Its elements are undefined, but any bits after the last are zero.
  static Value allocate(Type type, const Allocator &allocator);

  char *data() const { return storage.get(); }
  std::string_view bytes() const { return {data(), type.byteSize()}; }

  /// One of its `numberCount` numbers, whose type is `type.info().part()`.
  uint64_t load(size_t index) const { return type.info().part().load(data(), index); }
  void store(size_t index, uint64_t bits) const { type.info().part().store(data(), index, bits); }
  /// As `formatElement`. A comma joins the parts of a complex element.
  std::string format(size_t element, const char *floatFormat) const;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_VALUE_H
