// Atomic replacement of output files.

#include "tools/OutputFile.h"

#include "tools/Error.h"
#include "tools/InputFile.h"

#include <cerrno>
#include <fcntl.h>
#include <optional>
#include <sys/stat.h>
#include <tuple>
#include <unistd.h>

namespace fs = std::filesystem;

namespace stepwell::tools {
namespace {

/// Where `path` leads after its symbolic links, whether or not a file is there. It stops at a link
/// in /proc, which stands for an open descriptor and not for the name that it shows.
fs::path followLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int followed = 0; followed < kMostLinks; ++followed) {
    std::error_code error;
    fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
    if (error)
      break;
    path = folder / path.filename();
    if (path.native().starts_with("/proc/"))
      break;
    fs::path target = fs::read_symlink(path, error);
    if (error)
      break;
    path = folder / target;
  }
  return path;
}

/// The name to rename a new file to, or nothing if `path` must be written directly.
std::optional<fs::path> replaceableName(const std::string &path) {
  if (path.empty() || path == "-")
    return std::nullopt;
  fs::path name = followLinks(path);
  struct stat status{};
  if (lstat(name.c_str(), &status) == 0 ? S_ISREG(status.st_mode) : errno == ENOENT)
    return name;
  return std::nullopt;
}

} // namespace

bool isStandardOutput(const std::string &path) {
  return path == "-" || followLinks(path) == followLinks("/proc/self/fd/1");
}

bool replacesFile(const std::string &output, const std::string &other) {
  std::optional<fs::path> name = replaceableName(output);
  return name && name == replaceableName(other);
}

OutputFile::OutputFile(std::string outputPath, Mode mode) : path(std::move(outputPath)) {
  std::optional<fs::path> name = replaceableName(path);
  if (!name) {
    descriptor = Descriptor(isStandardOutput(path)
                                ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
    if (!descriptor.isOpen())
      fail();
    return;
  }

  destination = *name;
  struct stat old{};
  bool exists = stat(destination.c_str(), &old) == 0;
  // A rename would ignore the file's own write protection.
  if (exists && access(destination.c_str(), W_OK) != 0)
    fail();
  createTemporary();
  if (!exists)
    return;
  // Not every user may give a file away, and not every file system has owners and modes.
  if (fchown(descriptor.get(), old.st_uid, old.st_gid) != 0)
    std::ignore = fchown(descriptor.get(), static_cast<uid_t>(-1), old.st_gid);
  std::ignore = fchmod(descriptor.get(), old.st_mode & 0777);
  try {
    if (mode == Mode::Append)
      copyOldContents();
  } catch (...) {
    discard();
    throw;
  }
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::createTemporary() {
  // The name does not include the destination's, which may already be as long as names can be.
  std::string stem = ".stepwell-" + std::to_string(getpid()) + "-";
  for (int attempt = 0; !descriptor.isOpen(); ++attempt) {
    fs::path candidate = destination.parent_path() / (stem + std::to_string(attempt));
    descriptor = Descriptor(open(candidate.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (descriptor.isOpen())
      temporary = std::move(candidate);
    else if (errno != EEXIST)
      fail();
  }
}

void OutputFile::copyOldContents() {
  InputFile old = InputFile::open(destination);
  for (std::string block; !(block = old.read(1 << 20)).empty();)
    write(block);
}

void OutputFile::discard() {
  if (!temporary.empty())
    unlink(temporary.c_str());
  temporary.clear();
}

void OutputFile::fail() const {
  throw systemError(path == "-" ? "cannot write to standard output"
                                : "cannot write " + quote(path));
}

void OutputFile::refuseTerminal() const {
  if (isatty(descriptor.get()))
    throw Error("this output is binary, so it is not written to a terminal; name a file for it");
}

void OutputFile::write(std::string_view bytes) {
  if (!writeAll(descriptor.get(), bytes))
    fail();
}

void OutputFile::flush() {
  if (!temporary.empty() && fsync(descriptor.get()) != 0 && errno != EINVAL)
    fail();
}

void OutputFile::commit() {
  flush();
  if (!temporary.empty() && rename(temporary.c_str(), destination.c_str()) != 0)
    fail();
  temporary.clear();
}

} // namespace stepwell::tools
