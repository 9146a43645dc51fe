// NumPy's .npz format: a zip archive of .npy files.

#ifndef STEPWELL_TOOLS_NPZ_H
#define STEPWELL_TOOLS_NPZ_H

#include "tools/InputFile.h"

#include <vector>

namespace stepwell::tools {

bool startsWithNpz(InputFile &file);

struct NpzMember {
  /// Without ".npy".
  std::string name;
  std::string bytes;
};

/// In the order in which they were saved.
std::vector<NpzMember> readNpz(InputFile &file);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_NPZ_H
