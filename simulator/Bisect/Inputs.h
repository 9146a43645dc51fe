// What every snapshot of one subject is run on: the user's values, and seeded ones for the rest.

#ifndef STEPWELL_SIMULATOR_BISECT_INPUTS_H
#define STEPWELL_SIMULATOR_BISECT_INPUTS_H

#include "simulator/Bisect/Request.h"
#include "simulator/Entry.h"

namespace stepwell::sim {

/// Nothing that it returns may be written to. A mistake in the user's flags is thrown as the
/// command's own error, which is no `Fault`.
class Inputs {
public:
  /// A program may need small indices, or sizes that agree. Each attempt makes up another kind.
  static constexpr int kAttempts = 6;
  Inputs(const BisectRequest &request, std::string subject, int attempt);

  /// A tensor for each port, of rank 0 for a scalar. The first call makes them, and chooses their
  /// dynamic sizes. Later calls return the same tensors, whatever the ports have become.
  ArrayRef<Array> get(ArrayRef<Port> ports);
  /// For a dispatch, whose ports are its readable bindings, named "binding_N": the words of
  /// `--push_constants`, or made-up ones. Call it first, if the ports' sizes depend on them.
  ArrayRef<uint32_t> getPushConstants(size_t count);
  /// Elements for anything else. They depend only on `key`, the element type and their position in
  /// row-major order.
  Array makeUp(StringRef key, Type element, ArrayRef<int64_t> sizes);
  /// The default for `Options::supply`: a parameter from `--parameters`, or else made-up elements,
  /// whose key is the parameter's or the resource's name.
  Array supply(Attribute value, ShapedType type);

  /// Whether another attempt would give anything else.
  bool hasMadeUp() const { return madeUp; }
  /// Such as "4x8xf32, 8xf32".
  std::string describe() const;

private:
  const BisectRequest &request;
  std::string subject;
  int attempt;
  bool madeUp = false;
  std::optional<std::vector<Array>> arguments;
  std::vector<uint32_t> pushConstants;
  std::map<std::string, Array> others;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_INPUTS_H
