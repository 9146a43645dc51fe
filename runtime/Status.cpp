// The error object behind `sw_status`.

#include "runtime/Status.h"

#include <system_error>

struct sw_error {
  sw_code code;
  std::string message;
};

namespace stepwell {
namespace {

/// Only its address is used: it stands for the error that there was no memory to describe.
alignas(sw_error) char noMemoryMarker;

sw_status noMemory() { return reinterpret_cast<sw_status>(&noMemoryMarker); }

} // namespace

Status::Status(sw_code code, std::string message) : error(new sw_error{code, std::move(message)}) {}

Status Status::outOfMemory() noexcept { return Status(noMemory()); }

Status Status::fromErrno(int number, const std::string &what) {
  sw_code code = SW_SYSTEM_ERROR;
  if (number == ENOENT)
    code = SW_NOT_FOUND;
  else if (number == ENOMEM)
    code = SW_OUT_OF_MEMORY;
  return {code, what + ": " + std::generic_category().message(number)};
}

Status Status::about(std::string_view subject) const {
  return failed() ? Status(code(), std::string(subject) + ": " + message()) : Status();
}

} // namespace stepwell

sw_code sw_status_code(sw_status status) {
  if (status == stepwell::noMemory())
    return SW_OUT_OF_MEMORY;
  return status ? status->code : SW_OK;
}

const char *sw_status_message(sw_status status) {
  if (status == stepwell::noMemory())
    return "out of memory";
  return status ? status->message.c_str() : "";
}

void sw_status_release(sw_status status) {
  if (status != stepwell::noMemory())
    delete status;
}
