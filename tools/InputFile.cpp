// Sequential reading of files, pipes and standard input.

#include "tools/InputFile.h"

#include "runtime/Mapping.h"
#include "tools/Error.h"

#include <algorithm>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace stepwell::tools {

InputFile InputFile::open(const std::string &path) {
  InputFile file;
  bool isStandardInput = path == "-";
  file.fileName = isStandardInput ? "<stdin>" : path;
  file.descriptor = Descriptor(isStandardInput ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.descriptor.isOpen())
    throw systemError("cannot open " + quote(file.fileName));
  return file;
}

InputFile InputFile::fromBytes(std::string name, std::string bytes) {
  InputFile file;
  file.fileName = std::move(name);
  file.lookahead = std::move(bytes);
  return file;
}

std::optional<uint64_t> InputFile::remaining() const {
  if (!descriptor.isOpen())
    return lookahead.size();
  struct stat status{};
  off_t position = lseek(descriptor.get(), 0, SEEK_CUR);
  if (position < 0 || fstat(descriptor.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < position)
    return std::nullopt;
  return lookahead.size() + (status.st_size - position);
}

size_t InputFile::readDescriptor(char *target, size_t size) {
  if (!descriptor.isOpen())
    return 0;
  std::optional<size_t> count = readAll(descriptor.get(), target, size);
  if (!count)
    throw systemError("cannot read " + quote(fileName));
  return *count;
}

std::string_view InputFile::peek(size_t size) {
  if (size_t held = lookahead.size(); held < size) {
    lookahead.resize(size);
    lookahead.resize(held + readDescriptor(lookahead.data() + held, size - held));
  }
  return std::string_view(lookahead).substr(0, size);
}

size_t InputFile::read(char *target, size_t size) {
  size_t held = std::min(size, lookahead.size());
  std::copy_n(lookahead.data(), held, target);
  lookahead.erase(0, held);
  return held + readDescriptor(target + held, size - held);
}

std::string InputFile::read(size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read(bytes.data(), size));
  return bytes;
}

std::string InputFile::readToEnd() {
  // An endless stream such as /dev/zero would otherwise be read until the system kills us.
  constexpr size_t kLongestStream = size_t{2} << 30;
  std::optional<uint64_t> known = remaining();
  // One byte more than is expected finds the end without a second round.
  for (size_t wanted = known.value_or(1 << 16) + 1; peek(wanted).size() == wanted;) {
    if (!known && wanted > kLongestStream)
      throw Error(quote(fileName) + " goes on past 2 GiB, the most that is read from a stream");
    wanted = known ? 2 * wanted : std::min(2 * wanted, kLongestStream + 1);
  }
  return std::exchange(lookahead, {});
}

InputFile::Contents InputFile::mapToEnd() {
  std::optional<uint64_t> size = remaining();
  if (descriptor.isOpen() && size >= kHugePageBytes &&
      lseek(descriptor.get(), 0, SEEK_CUR) == std::ssize(lookahead)) {
    // The file goes over the start of a longer run of zeros.
    void *zeros = mmap(nullptr, *size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Mapping mapping(zeros == MAP_FAILED ? nullptr : static_cast<std::byte *>(zeros), {*size + 1});
    if (mapping &&
        mmap(zeros, *size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor.get(), 0) != MAP_FAILED)
      return {std::move(mapping), {static_cast<const char *>(zeros), *size}};
  }
  auto copy = std::make_shared<std::string>(readToEnd());
  return {copy, *copy};
}

} // namespace stepwell::tools
