// How the runtime reports errors. The only exceptions are the standard library's, when memory runs
// out, and `guard` turns them into a status before they can reach C or generated code.

#ifndef STEPWELL_RUNTIME_STATUS_H
#define STEPWELL_RUNTIME_STATUS_H

#include "stepwell/runtime.h"

#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace stepwell {

/// An owned `sw_status`. Success is the default, and costs nothing.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(sw_code code, std::string message);
  explicit Status(sw_status owned) : error(owned) {}

  /// Needs no memory itself.
  static Status outOfMemory() noexcept;
  /// "`what`: " and then the system's words for `errno` value `number`.
  static Status fromErrno(int number, const std::string &what);

  bool failed() const { return error != nullptr; }
  sw_code code() const { return sw_status_code(error.get()); }
  const char *message() const { return sw_status_message(error.get()); }
  /// The same error, with "`subject`: " before its message.
  Status about(std::string_view subject) const;
  sw_status release() { return error.release(); }

private:
  struct Release {
    void operator()(sw_status status) const { sw_status_release(status); }
  };
  std::unique_ptr<sw_error, Release> error;
};

template <typename Body>
Status guard(Body &&body) noexcept {
  try {
    return body();
  } catch (const std::exception &) {
    return Status::outOfMemory();
  }
}

} // namespace stepwell

/// Returns the status of `expression` if it is an error.
#define STEPWELL_TRY(expression)                                                                   \
  do {                                                                                             \
    if (::stepwell::Status tried = (expression); tried.failed()) [[unlikely]]                      \
      return tried;                                                                                \
  } while (false)

#endif // STEPWELL_RUNTIME_STATUS_H
