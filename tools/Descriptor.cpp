// Whole reads and writes on file descriptors.

#include "tools/Descriptor.h"

#include <cerrno>
#include <poll.h>
#include <unistd.h>

namespace stepwell::tools {
namespace {

/// Whether a failed transfer should be repeated. A parent may hand us a non-blocking pipe.
bool shouldRetry(int descriptor, short events) {
  if (errno != EAGAIN)
    return errno == EINTR;
  pollfd request{.fd = descriptor, .events = events};
  return poll(&request, 1, -1) >= 0 || errno == EINTR;
}

} // namespace

Descriptor::~Descriptor() {
  if (isOpen())
    close(number);
}

std::optional<size_t> readAll(int descriptor, char *target, size_t size) {
  size_t done = 0;
  while (done < size) {
    ssize_t count = read(descriptor, target + done, size - done);
    if (count == 0)
      break;
    if (count > 0)
      done += count;
    else if (!shouldRetry(descriptor, POLLIN))
      return std::nullopt;
  }
  return done;
}

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0)
      bytes.remove_prefix(count);
    else if (!shouldRetry(descriptor, POLLOUT))
      return false;
  }
  return true;
}

} // namespace stepwell::tools
