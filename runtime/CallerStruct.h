// Reads the structs that callers of the C API fill, whichever release's header they were built
// with.

#ifndef STEPWELL_RUNTIME_CALLERSTRUCT_H
#define STEPWELL_RUNTIME_CALLERSTRUCT_H

#include "runtime/Status.h"

#include <algorithm>
#include <type_traits>

namespace stepwell {

/// A later header's struct is longer, and is accepted if it asks for nothing new.
template <typename Struct>
Status checkStruct(const Struct &given, const char *name) {
  if (given.struct_size == sizeof given) [[likely]]
    return {};
  constexpr size_t kLargestPlausible = 4096;
  if (given.struct_size < sizeof given || given.struct_size > kLargestPlausible ||
      given.struct_size % alignof(Struct) != 0)
    return {SW_INVALID_ARGUMENT, std::string(name) + ".struct_size is " +
                                     std::to_string(given.struct_size) + ", but should be " +
                                     std::to_string(sizeof given)};
  const auto *bytes = reinterpret_cast<const char *>(&given);
  if (std::any_of(bytes + sizeof given, bytes + given.struct_size, [](char c) { return c != 0; }))
    return {SW_UNSUPPORTED, std::string(name) + " sets a field from a newer Stepwell"};
  return {};
}

/// The element after `given`, which has passed `checkStruct`, in the caller's array.
template <typename Struct>
Struct *nextStruct(Struct *given) {
  using Byte = std::conditional_t<std::is_const_v<Struct>, const char, char>;
  return reinterpret_cast<Struct *>(reinterpret_cast<Byte *>(given) + given->struct_size);
}

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CALLERSTRUCT_H
