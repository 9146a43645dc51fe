// What the lowerings of ONNX's ops are written with. Each works out its results' sizes from its
// inputs', so the shapes that a model declares for values on the way are never needed.

#ifndef STEPWELL_COMPILER_INPUT_ONNX_IMPORTER_H
#define STEPWELL_COMPILER_INPUT_ONNX_IMPORTER_H

#include "compiler/Input/Onnx/Model.h"
#include "compiler/Input/Onnx/Symbols.h"
#include "compiler/Input/TensorBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSet.h"

#include <set>

namespace stepwell::from_onnx {

using namespace from_any;

class Importer;
using Tensors = SmallVector<Tensor, 2>;
using Numbers = SmallVector<int64_t>;

/// The ops that we know.
class Rules {
public:
  /// For `signFrom`: the lowering sets the sign itself.
  static constexpr int kOwnSign = -1;

  struct Rule {
    std::function<Tensors(Importer &)> lower;
    /// The input that the first result is unsigned with, if it has that input's element type.
    int signFrom;
  };

  static const Rules &get();

  /// `lower` gives a `Tensor`, or `Tensors`.
  template <typename Lower>
  void add(StringRef op, const Lower &lower, int signFrom = 0) {
    byName[op] = {[lower](Importer &l) { return Tensors{lower(l)}; }, signFrom};
  }

  llvm::StringMap<Rule> byName;
};

void addAttentionRules(Rules &rules);
void addCastRules(Rules &rules);
void addContractionRules(Rules &rules);
void addControlFlowRules(Rules &rules);
void addConvolutionRules(Rules &rules);
void addElementwiseRules(Rules &rules);
void addIndexingRules(Rules &rules);
void addNormalizationRules(Rules &rules);
void addOrderedRules(Rules &rules);
void addPoolRules(Rules &rules);
void addQLinearRules(Rules &rules);
void addRecurrentRules(Rules &rules);
void addReductionRules(Rules &rules);
void addSamplingRules(Rules &rules);
void addShapeRules(Rules &rules);
void addSignalRules(Rules &rules);

class Importer : public TensorBuilder {
public:
  /// A tensor of at most this many elements is worked out on the host, if its inputs are there.
  static constexpr int64_t kMostScalars = 64;

  Importer(const Model &model, Operation *before)
      : TensorBuilder(before), symbols(b), model(model) {}

  /// Emits the nodes of `graph`, which may read the values around the node that is being lowered.
  Tensors import(const Graph &graph, ArrayRef<std::optional<Tensor>> arguments);

  // The node that is being lowered. An input or an attribute that is never read is refused.

  int64_t getOpset() const { return frame->opset; }
  size_t countInputs() const { return frame->inputs.size(); }
  bool has(size_t input) const { return input < countInputs() && frame->inputs[input]; }
  Tensor input(size_t number);
  /// The same, which must have that rank.
  Tensor input(size_t number, int64_t rank);
  Tensors allInputs();
  size_t countOutputs() const { return frame->node->outputs.size(); }
  bool wants(size_t output) const;

  /// Null if it is not given. An attribute with no default must be.
  const Setting *find(StringRef name);
  int64_t getInteger(StringRef name, std::optional<int64_t> otherwise = std::nullopt);
  double getFloat(StringRef name, std::optional<double> otherwise = std::nullopt);
  std::string getString(StringRef name, std::optional<StringRef> otherwise = std::nullopt);
  /// One of `choices`, of which the first is the default.
  StringRef getChoice(StringRef name, ArrayRef<StringRef> choices);
  Numbers getIntegers(StringRef name, ArrayRef<int64_t> otherwise = {});
  /// For an attribute that names an element type. Null if it is absent or 0.
  Type getElement(StringRef name);
  const Graph &getGraph(StringRef name);
  /// For attributes that change no result.
  void ignore(ArrayRef<StringRef> names);
  /// A list that was an attribute in earlier opsets, and is an input in later ones.
  std::optional<Sizes> getList(StringRef name, size_t number);

  [[noreturn]] void refuse(const Twine &why) const;
  void expect(bool condition, const Twine &otherwise) const;
  /// Counts a negative one from the end.
  int64_t normalizeAxis(int64_t axis, int64_t rank);
  Index normalizeAxis(Index axis, int64_t rank);
  int64_t getAxis(int64_t rank, std::optional<int64_t> otherwise = std::nullopt);

  // Small tensors, on the host.

  Tensor fromAttribute(TypedAttr value);
  Tensor fromScalars(const Values &scalars, ArrayRef<int64_t> shape, Type element);
  Tensor fromIntegers(ArrayRef<Index> numbers);
  /// These read from the device if they must. The tensor's sizes must be static.
  Values getScalars(const Tensor &x);
  Term scalar(const Tensor &x);
  Sizes integers(const Tensor &x);
  Index integer(const Tensor &x);
  int64_t known(Index number, const Twine &what) const;
  Numbers known(ArrayRef<Index> numbers, const Twine &what) const;

  // Tensors.

  /// Checks what may not be known yet, after trying to prove it.
  void check(Condition condition, const Twine &message, ArrayRef<Index> values = {});
  void checkEqual(Index x, Index y, const Twine &what);
  /// Gives `x` these sizes, which it must have.
  Tensor withSizes(const Tensor &x, const Sizes &sizes, const Twine &what);
  /// As `elementwise`, but on the host if it can be. `body` takes only the inputs' elements.
  Tensor map(ArrayRef<Tensor> inputs, Type element, Body body);
  /// The same in at least f32, for a result of the first input's type.
  Tensor mapWide(ArrayRef<Tensor> inputs, Body body);
  Tensor to(const Tensor &x, Type element);
  /// Each element from its position.
  Tensor compute(const Sizes &sizes, Type element, function_ref<Term(const Sizes &)> body);
  Sizes positions(int64_t count);
  /// These keep the elements that are on the host.
  Tensor view(const Tensor &x, Sizes sizes);
  Tensor transpose(const Tensor &x, ArrayRef<int64_t> order);
  Tensor expand(const Tensor &x, const Sizes &sizes);
  Tensor concat(ArrayRef<Tensor> parts, int64_t axis);
  Tensor sliceAlong(const Tensor &x, int64_t axis, Index begin, Index size);
  Tensor insert(const Tensor &part, const Tensor &whole, const Sizes &offsets);
  /// Gives a tensor of one dimension `rank` of them, with its own at `axis`.
  Tensor alongAxis(const Tensor &x, int64_t axis, int64_t rank);
  /// The result keeps the reduced dimensions, with size 1. `combine` takes the value so far, and an
  /// element of each input.
  Tensor reduce(ArrayRef<Tensor> inputs, ArrayRef<int64_t> axes, Term start, Body combine);
  /// In at least f32.
  Tensor sum(const Tensor &x, ArrayRef<int64_t> axes);
  Tensor mean(const Tensor &x, ArrayRef<int64_t> axes);
  Tensor softmax(const Tensor &x, int64_t axis);
  /// The result's dimensions are the first loops. Both leave their sums in at least 32 bits.
  Tensor contract(const Access &x, const Access &y, const Sizes &sizes);
  Tensor matmul(Tensor x, Tensor y);
  Term truth(Condition condition) { return {b, condition.get(b)}; }
  /// An index that counts from the end if it is negative.
  Index wrap(Term position, Index size);
  /// The value that no other of the type lies below, or above.
  Term getExtreme(Type element, bool isUnsigned, bool isLowest);

  Symbols symbols;

private:
  struct Scope {
    llvm::StringMap<Tensor> values;
    /// Null in a function.
    const Scope *outer;
  };
  struct Frame {
    const Node *node = nullptr;
    int64_t opset = 0;
    /// Of the call of the function that the node is in.
    const Settings *callSettings = nullptr;
    const Scope *scope = nullptr;
    int depth = 0;
    SmallVector<std::optional<Tensor>> inputs = {};
    Settings settings = {};
    std::set<size_t> usedInputs = {};
    llvm::StringSet<> usedSettings = {};
  };

  std::string getSubject() const override { return frame->node ? frame->node->op : "the model"; }
  void reject(const std::string &message) override;
  Tensors import(const Graph &graph, ArrayRef<std::optional<Tensor>> arguments, Frame context);
  Tensors lowerNode();
  Tensors call(const Function &function);
  Tensor settle(Tensor x);

  const Model &model;
  Frame outermost = {.opset = model.opset};
  Frame *frame = &outermost;
  int64_t nodesLowered = 0;
};

/// Arithmetic that depends on the sign. A NaN wins.
Term less(Term x, Term y, bool isUnsigned);
Term maximum(Term x, Term y, bool isUnsigned = false);
Term minimum(Term x, Term y, bool isUnsigned = false);
Term negation(Term condition);
Term sigmoid(Term x);
Term gelu(Term x, bool usesTanh);
inline Term exp(Term x) { return apply<math::ExpOp>(x); }
inline Term log(Term x) { return apply<math::LogOp>(x); }
inline Term tanh(Term x) { return apply<math::TanhOp>(x); }
inline Term floor(Term x) { return apply<math::FloorOp>(x); }
inline Term roundToEven(Term x) { return apply<math::RoundEvenOp>(x); }

/// For each dimension of a tensor of `rank`, whether `axes` lists it.
SmallVector<Condition> markAxes(Importer &l, Sizes axes, int64_t rank);
/// Leaves out the `count` that are marked.
Sizes dropMarked(ArrayRef<Index> sizes, ArrayRef<Condition> marks, size_t count);

Tensor logSoftmax(Importer &l, const Tensor &x, int64_t axis);

/// Rounds to even, and saturates. Floats take `Cast`'s rules.
Term quantize(Term x, Term zeroPoint, bool isUnsigned, bool saturates = true);
/// In i32, or in i16 for bytes, so that a contraction stays narrow.
Tensor subtractZeroPoint(Importer &l, const Tensor &x, size_t zeroInput, int64_t axis);

/// One trip of a loop, which takes its number and the values so far.
struct Trip {
  Tensors carried;
  /// One element for each result that is stacked.
  Tensors stacked = {};
  Condition goesOn = true;
};
/// Gives the last carried values, whose sizes may have changed, and then the stacked results, with
/// the trips along a new first dimension. `body` may be asked for more than once.
Tensors emitLoop(Importer &l, Index mostTrips, Condition starts, const Tensors &initial,
                 function_ref<Trip(Index, const Tensors &)> body);
/// Element `i` along `axis`, without that dimension.
Tensor pickAlong(Importer &l, const Tensor &x, int64_t axis, Index i);
Tensor reverseAlong(Importer &l, const Tensor &x, int64_t axis);

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

} // namespace stepwell::from_onnx

#endif // STEPWELL_COMPILER_INPUT_ONNX_IMPORTER_H
