// How a run of the interpreter ends early.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_FAULT_H
#define STEPWELL_SIMULATOR_INTERPRETER_FAULT_H

#include "mlir/IR/Operation.h"

#include <exception>
#include <string>

namespace stepwell::sim {

using namespace mlir;

/// Thrown while translating or running. The block that was at work fills in `op`.
struct Fault : std::exception {
  enum Kind : uint8_t {
    /// The program did what has no meaning, such as an access out of bounds.
    Illegal,
    /// An undefined value decided a branch, an address or a size, or reached a result.
    Undefined,
    /// The program ended the call itself, by an assertion.
    Asserted,
    /// Nothing is known against the program: the interpreter cannot run it.
    Unsupported,
    OutOfSteps,
    OutOfMemory,
  };

  Fault(Kind kind, std::string message) : kind(kind), message(std::move(message)) {}
  const char *what() const noexcept override { return message.c_str(); }
  /// "file:line:column: 'memref.load': " and the message.
  std::string describe() const;

  Kind kind;
  std::string message;
  Operation *op = nullptr;
};

[[noreturn]] void illegal(const Twine &message);
[[noreturn]] void unsupported(const Twine &message);
/// `what` is such as "a branch".
[[noreturn]] void undefinedReaches(const Twine &what);

/// "[1, 2]", and "4x8".
std::string formatIndices(ArrayRef<int64_t> indices);
std::string formatShape(ArrayRef<int64_t> sizes);
std::string formatType(Type type);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_FAULT_H
