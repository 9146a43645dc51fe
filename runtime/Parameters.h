// The parameter files that a module was given, and the search of them for its weights.

#ifndef STEPWELL_RUNTIME_PARAMETERS_H
#define STEPWELL_RUNTIME_PARAMETERS_H

#include "runtime/HostTensor.h"
#include "runtime/Mapping.h"
#include "runtime/ModuleFile.h"
#include "runtime/Safetensors.h"

namespace stepwell {

class Parameters {
public:
  /// Maps the file and reads its index.
  Status add(const std::string &scope, const std::string &path);

  /// Gives the bytes of `wanted` where they lie in their file, at any alignment.
  Status find(const LateConstant &wanted, HostTensor &tensor) const;

  /// Lets go of every page that has been read so far. Those that are needed again come back.
  void releasePages() const;

private:
  struct File {
    std::string scope;
    std::string path;
    /// Its device and its inode.
    std::pair<uint64_t, uint64_t> identity;
    std::shared_ptr<Mapping> mapping;
    StoredTensors tensors;
  };

  std::string explainAbsence(const LateConstant &wanted) const;

  std::vector<File> files;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_PARAMETERS_H
