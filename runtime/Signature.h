// A function's signature as the C API shows it, and the check of arguments against it.

#ifndef STEPWELL_RUNTIME_SIGNATURE_H
#define STEPWELL_RUNTIME_SIGNATURE_H

#include "runtime/ElementType.h"
#include "runtime/ModuleFile.h"
#include "runtime/Status.h"

#include <deque>
#include <span>
#include <vector>

namespace stepwell {

/// The bytes in a dense tensor. Fails on a negative size and on overflow.
Status tensorBytes(size_t elementBytes, std::span<const int64_t> shape, size_t &bytes);
Status tensorBytes(const ElementTypeInfo &type, std::span<const int64_t> shape, size_t &bytes);

inline std::span<const int64_t> shapeOf(const sw_value_info &value) {
  return {value.shape, value.rank};
}

class Signature {
public:
  explicit Signature(FunctionSignature stored);
  Signature(const Signature &) = delete;
  Signature &operator=(const Signature &) = delete;

  const sw_function_info &info() const { return function; }

  /// "argument 1 ('rhs') of @matmul".
  std::string nameArgument(size_t index) const;
  std::string nameResult(size_t index) const;

  Status checkCounts(size_t inputCount, size_t outputCount) const;
  /// Checks one argument by itself, and gives the bytes that its shape needs.
  Status checkArgument(size_t index, const sw_input &input, size_t &bytes) const;
  /// Checks that sizes with one name are equal, among arguments that passed `checkArgument`.
  Status checkAgreement(std::span<const sw_input *const> inputs) const;

private:
  /// What an `sw_value_info` points at.
  struct Value {
    sw_value_info info;
    std::string type;
    std::vector<int64_t> shape;
    std::vector<int64_t> suggestedShape;
    std::vector<const char *> symbols;
  };
  struct Place {
    size_t argument;
    size_t dimension;
  };

  const sw_value_info *describe(const ValueSignature &value);

  FunctionSignature stored;
  std::deque<Value> values;
  std::vector<const sw_value_info *> arguments;
  std::vector<const sw_value_info *> results;
  /// Each later use of a size's name, after its first.
  std::vector<std::pair<Place, Place>> agreements;
  sw_function_info function{};
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_SIGNATURE_H
