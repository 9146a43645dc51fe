// NumPy's .npy format. A file may hold several arrays, one after another.

#ifndef STEPWELL_TOOLS_NPY_H
#define STEPWELL_TOOLS_NPY_H

#include "tools/InputFile.h"
#include "tools/Value.h"

#include <string>

namespace stepwell::tools {

struct NpyHeader {
  Type type;
  bool fortranOrder = false;
  bool bigEndian = false;
};

/// Whether an array starts at the file's position.
bool startsWithNpy(InputFile &file);

/// Reads up to an array's elements, so that its type can be judged before memory is spent on it.
NpyHeader readNpyHeader(InputFile &file);

/// Reads the elements, and puts them in row-major order and this machine's byte order. Raw bytes
/// are read in the same way, with a header that only gives their type.
Value readElements(InputFile &file, const NpyHeader &header, const Allocator &allocator);

/// What comes before the bytes of a value of this type.
std::string makeNpyHeader(const Type &type);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_NPY_H
