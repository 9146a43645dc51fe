// Hands the system's dynamic loader a file to open, since it cannot load from memory. Unlike a
// loader of our own, it resolves libm and makes kernels visible to debuggers.

#include "runtime/SharedObject.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>

namespace stepwell {
namespace {

Status writeAll(const FileDescriptor &file, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written > 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      return Status::fromErrno(errno, "cannot write a copy of the code");
  }
  return {};
}

std::string pathOf(const FileDescriptor &file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

bool isLoaded(const std::string &path) {
  void *handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle)
    dlclose(handle);
  return handle != nullptr;
}

} // namespace

void SharedObject::Close::operator()(void *handle) const { dlclose(handle); }

Status SharedObject::load(std::string_view image) {
  Status first = loadThroughMemoryFile(image);
  if (!first.failed() || !loadThroughTemporaryFile(image).failed())
    return {};
  return first.about("cannot load the module's machine code");
}

Status SharedObject::loadThroughMemoryFile(std::string_view image) {
  file = FileDescriptor(memfd_create("stepwell-module", MFD_CLOEXEC));
  // The path may still name an object whose descriptor was closed, by us or by another library.
  while (file.isOpen() && isLoaded(pathOf(file)))
    file = FileDescriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, file.get() + 1));
  if (!file.isOpen())
    return Status::fromErrno(errno, "cannot create a file in memory");
  STEPWELL_TRY(writeAll(file, image));
  return open(pathOf(file));
}

Status SharedObject::loadThroughTemporaryFile(std::string_view image) {
  const char *folder = secure_getenv("TMPDIR");
  std::string path = std::string(folder && *folder ? folder : "/tmp") + "/stepwell-XXXXXX";
  file = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!file.isOpen())
    return Status::fromErrno(errno, "cannot create a temporary file");
  Status status = guard([&] {
    STEPWELL_TRY(writeAll(file, image));
    return open(path);
  });
  unlink(path.c_str());
  return status;
}

Status SharedObject::open(const std::string &path) {
  handle.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (handle)
    return {};
  const char *reported = dlerror();
  std::string_view cause = reported ? reported : "the dynamic loader refused it";
  if (cause.starts_with(path + ": "))
    cause.remove_prefix(path.size() + 2);
  return {SW_SYSTEM_ERROR, std::string(cause)};
}

const void *SharedObject::symbol(const char *name) const { return dlsym(handle.get(), name); }

} // namespace stepwell
