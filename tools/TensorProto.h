// A tensor as ONNX's test data holds it, in a `.pb` file.

#ifndef STEPWELL_TOOLS_TENSORPROTO_H
#define STEPWELL_TOOLS_TENSORPROTO_H

#include "tools/InputFile.h"
#include "tools/Value.h"

namespace stepwell::tools {

/// Whether the file starts as a tensor's fields do: with a size, or with its element type.
bool startsWithTensorProto(InputFile &file);

/// `check` sees its type before its elements are copied.
Value readTensorProto(InputFile &file, const std::function<void(const Type &)> &check,
                      const Allocator &allocator);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_TENSORPROTO_H
