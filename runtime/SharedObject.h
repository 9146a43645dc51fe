// Loads an ELF shared object from memory.

#ifndef STEPWELL_RUNTIME_SHAREDOBJECT_H
#define STEPWELL_RUNTIME_SHAREDOBJECT_H

#include "runtime/Mapping.h"
#include "runtime/Status.h"

#include <memory>
#include <string_view>

namespace stepwell {

class SharedObject {
public:
  /// Through an anonymous file or, where the system allows none, a temporary one. Call it once.
  Status load(std::string_view image);
  /// The second of those ways alone.
  Status loadThroughTemporaryFile(std::string_view image);

  /// Null if the object does not export it.
  const void *symbol(const char *name) const;

private:
  Status loadThroughMemoryFile(std::string_view image);
  Status open(const std::string &path);

  struct Close {
    void operator()(void *handle) const;
  };

  /// Open for as long as the object is loaded. The dynamic loader knows objects by their paths, and
  /// would answer another file that got this descriptor's number with this object.
  FileDescriptor file;
  std::unique_ptr<void, Close> handle;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_SHAREDOBJECT_H
