// NumPy's .npy format. A file may hold several arrays, one after another.

#ifndef STEPWELL_TOOLS_NPY_H
#define STEPWELL_TOOLS_NPY_H

#include "tools/InputFile.h"
#include "tools/Value.h"

#include <optional>
#include <string>

namespace stepwell::tools {

struct NpyHeader {
  Type type;
  /// The integers that hold the elements in the file, if NumPy has no type as narrow.
  std::optional<sw_element_type> container;
  bool fortranOrder = false;
  bool bigEndian = false;
};

/// Whether an array starts at the file's position.
bool startsWithNpy(InputFile &file);

/// Reads up to an array's elements, so that its type can be judged before memory is spent on it.
/// The type is `wanted` if the file holds what NumPy would use for that.
NpyHeader readNpyHeader(InputFile &file, sw_element_type wanted);

/// Reads the elements, and puts them in row-major order and this machine's byte order. Raw bytes
/// are read in the same way, with a header that only gives their type.
Value readElements(InputFile &file, const NpyHeader &header, const Allocator &allocator);

/// Writes a header and the elements. Those that are packed take a byte each.
void writeNpy(const Value &value, const std::function<void(std::string_view)> &write);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_NPY_H
