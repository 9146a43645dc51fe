// What every snapshot of one subject is run on: the user's values, and seeded ones for the rest.

#ifndef STEPWELL_SIMULATOR_BISECT_INPUTS_H
#define STEPWELL_SIMULATOR_BISECT_INPUTS_H

#include "compiler/Dialect/Sw.h"
#include "runtime/Parameters.h"
#include "simulator/Bisect/Request.h"
#include "simulator/Entry.h"

namespace stepwell::sim {

/// The user's values. A log holds many functions, so they go to those that they fit.
class Given {
public:
  /// Opens the files of parameters.
  explicit Given(const BisectRequest &request);

  const GivenInputs &findInputs(sw::SignatureAttr signature);
  /// Empty if the user did not give so many.
  ArrayRef<uint32_t> findPushConstants(size_t count);
  /// Throws if values were given, and have fitted nothing that asked for them.
  void requireFit() const;

  const BisectRequest &request;
  Parameters parameters;

private:
  std::map<const void *, GivenInputs> inputs;
  bool haveInputsFitted = false;
  std::exception_ptr misfit;
  bool haveWordsFitted = false;
  size_t wordsWanted = 0;
};

/// Nothing that it returns may be written to.
class Inputs {
public:
  /// A program may need small indices, or sizes that agree. Each attempt makes up another kind.
  static constexpr int kAttempts = 32;
  /// These come first, and differ in their floats.
  static constexpr int kFloatAttempts = 3;
  Inputs(Given &given, std::string subject, int attempt);

  /// A tensor for each port, of rank 0 for a scalar. The first call makes them, and chooses their
  /// dynamic sizes. Later calls return the same tensors, whatever the ports have become.
  ArrayRef<Array> get(ArrayRef<Port> ports);
  /// The same, for the function that `signature` names, with sizes that agree as it says. A
  /// dispatch's push constants come last.
  ArrayRef<Array> get(sw::SignatureAttr signature);
  /// For a dispatch, whose ports are its readable bindings, named "binding_N": the words of
  /// `--push_constants`, or made-up ones. Call it first, if the ports' sizes depend on them.
  /// `choose`, if given, makes them up for an attempt.
  ArrayRef<uint32_t> getPushConstants(size_t count,
                                      function_ref<std::vector<uint32_t>(int)> choose = nullptr);
  /// Elements for anything else. They depend only on `key`, the element type and their position in
  /// row-major order.
  Array makeUp(StringRef key, Type element, ArrayRef<int64_t> sizes);
  /// The default for `Options::supply`: a parameter from `--parameters`, or else made-up elements,
  /// whose key is the parameter's or the resource's name.
  Array supply(Attribute value, ShapedType type);

  /// Whether another attempt would give other floats; and other integers or sizes.
  bool hasMadeUpFloats = false;
  bool hasMadeUpIntegers = false;
  /// Such as "4x8xf32, 8xf32".
  std::string describe() const;

private:
  int64_t chooseSize(int64_t symbol, size_t dynamicRank) const;

  Given &given;
  std::string subject;
  int attempt;
  /// By the names of functions.
  std::map<std::string, std::vector<Array>> arguments;
  std::vector<uint32_t> pushConstants;
  std::map<std::string, Array> others;
};

/// A tensor of `element`s over those bytes, and the other way round.
Array toArray(const HostTensor &tensor, Type element);
HostTensor toHostTensor(const Array &array);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_INPUTS_H
