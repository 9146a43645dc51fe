// The walk over a graph, and what a lowering may ask of its node.

#include "compiler/Input/Onnx/Importer.h"

#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::from_onnx {

/// Of graphs and calls inside each other, and of nodes in all, with each call counted.
constexpr int kDeepestNesting = 100;
constexpr int64_t kMostNodes = 1'000'000;

const Rules &Rules::get() {
  static const Rules kRules = [] {
    Rules rules;
    for (auto add :
         {addAttentionRules, addCastRules, addContractionRules, addControlFlowRules,
          addConvolutionRules, addElementwiseRules, addIndexingRules, addNormalizationRules,
          addOrderedRules, addPoolRules, addQLinearRules, addRecurrentRules, addReductionRules,
          addSamplingRules, addShapeRules, addSignalRules})
      add(rules);
    return rules;
  }();
  return kRules;
}

void Importer::reject(const std::string &message) {
  throw Refusal(message, frame->node ? frame->node->place : LocationAttr());
}

void Importer::refuse(const Twine &why) const {
  throw Refusal(getSubject() + ": " + why, frame->node ? frame->node->place : LocationAttr());
}

void Importer::expect(bool condition, const Twine &otherwise) const {
  if (!condition)
    refuse(otherwise);
}

Tensors Importer::import(const Graph &graph, ArrayRef<std::optional<Tensor>> arguments) {
  return import(
      graph, arguments,
      {.opset = frame->opset, .callSettings = frame->callSettings, .scope = frame->scope});
}

Tensors Importer::import(const Graph &graph, ArrayRef<std::optional<Tensor>> arguments,
                         Frame context) {
  context.depth = frame->depth + 1;
  expect(context.depth < kDeepestNesting, "graphs and calls are nested too deeply, or recursively");
  Scope scope = {.outer = context.scope};
  context.scope = &scope;
  for (const auto &[name, value] : graph.initializers)
    scope.values[name] = fromAttribute(value);
  // A function's inputs may be left out.
  llvm::StringSet<> absent;
  for (auto [i, port] : llvm::enumerate(graph.inputs)) {
    if (i < arguments.size() && arguments[i])
      scope.values[port.name] = settle(*arguments[i]);
    else if (!scope.values.contains(port.name))
      absent.insert(port.name);
  }
  auto lookUp = [&](const std::string &name, LocationAttr place) {
    for (const Scope *each = &scope; each; each = each->outer)
      if (auto found = each->values.find(name); found != each->values.end())
        return found->second;
    throw Refusal("the model is inconsistent: '" + name + "' is read before anything gives it",
                  place);
  };

  Location outerPlace = b.getLoc();
  for (const Node &node : graph.nodes) {
    Frame own = context;
    own.node = &node;
    llvm::SaveAndRestore entered(frame, &own);
    b.setLoc(node.place);
    expect(++nodesLowered <= kMostNodes, "the model has over a million nodes");
    for (const std::string &name : node.inputs)
      own.inputs.push_back(name.empty() || absent.contains(name)
                               ? std::nullopt
                               : std::optional(lookUp(name, node.place)));
    for (const auto &[name, setting] : node.settings) {
      if (setting.reference.empty())
        own.settings[name] = setting;
      else if (own.callSettings && own.callSettings->contains(setting.reference))
        own.settings[name] = own.callSettings->at(setting.reference);
    }
    Tensors results = lowerNode();
    for (auto [i, name] : llvm::enumerate(node.outputs)) {
      if (name.empty())
        continue;
      expect(i < results.size() && results[i].value,
             "its output " + Twine(i) + " is not supported");
      scope.values[name] = settle(results[i]);
    }
  }
  b.setLoc(outerPlace);
  return llvm::map_to_vector<2>(graph.outputs,
                                [&](const Port &port) { return lookUp(port.name, {}); });
}

Tensors Importer::call(const Function &function) {
  Settings settings = frame->settings;
  settings.insert(function.defaults.begin(), function.defaults.end());
  return import(function.body, frame->inputs, {.opset = function.opset, .callSettings = &settings});
}

Tensors Importer::lowerNode() {
  if (auto function = model.functions.find(frame->node->op);
      function != model.functions.end() && !Rules::get().byName.contains(frame->node->op))
    return call(function->second);
  const Rules::Rule &rule = Rules::get().byName.at(frame->node->op);
  Tensors results = rule.lower(*this);
  if (rule.signFrom != Rules::kOwnSign && has(rule.signFrom) && !results.empty() &&
      results[0].value)
    results[0].isUnsigned =
        frame->inputs[rule.signFrom]->isUnsigned &&
        frame->inputs[rule.signFrom]->getElementType() == results[0].getElementType();
  // Either might change the result in a way that we do not know.
  for (size_t i = 0; i < countInputs(); ++i)
    expect(!has(i) || frame->usedInputs.contains(i), "its input " + Twine(i) + " is not supported");
  for (const std::string &name : llvm::make_first_range(frame->settings))
    expect(frame->usedSettings.contains(name), "its attribute '" + name + "' is not supported");
  return results;
}

/// Puts its sizes in their normal form, which may show that some are static.
Tensor Importer::settle(Tensor x) {
  int64_t count = 1;
  for (Index &size : x.sizes) {
    size = symbols.noteSize(size);
    expect(size.known().value_or(0) >= 0 &&
               !llvm::MulOverflow(count, size.known().value_or(1), count),
           "its result would have a size that is negative or too large");
  }
  x.value = convert(x, getType(x.sizes, x.getElementType()));
  return x;
}

Tensor Importer::input(size_t number) {
  expect(has(number), "it needs an input " + Twine(number));
  frame->usedInputs.insert(number);
  return *frame->inputs[number];
}

Tensor Importer::input(size_t number, int64_t rank) {
  Tensor x = input(number);
  expect(x.getRank() == rank, "its input " + Twine(number) + " must have rank " + Twine(rank) +
                                  ", but has " + Twine(x.getRank()));
  return x;
}

Tensors Importer::allInputs() {
  return llvm::map_to_vector<2>(llvm::seq(std::max<size_t>(countInputs(), 1)),
                                [&](size_t i) { return input(i); });
}

bool Importer::wants(size_t output) const {
  return output < countOutputs() && !frame->node->outputs[output].empty();
}

const Setting *Importer::find(StringRef name) {
  frame->usedSettings.insert(name);
  auto found = frame->settings.find(name);
  return found == frame->settings.end() ? nullptr : &found->second;
}

template <typename T, typename Default>
static T getOne(Importer &l, StringRef name, std::vector<T> Setting::*list,
                std::optional<Default> otherwise, StringRef kind) {
  const Setting *setting = l.find(name);
  if (!setting && otherwise)
    return T(*otherwise);
  l.expect(setting && (setting->*list).size() == 1,
           "it needs " + kind + " for its attribute '" + name + "'");
  return (setting->*list).front();
}

int64_t Importer::getInteger(StringRef name, std::optional<int64_t> otherwise) {
  return getOne(*this, name, &Setting::integers, otherwise, "an integer");
}

double Importer::getFloat(StringRef name, std::optional<double> otherwise) {
  return getOne(*this, name, &Setting::floats, otherwise, "a float");
}

std::string Importer::getString(StringRef name, std::optional<StringRef> otherwise) {
  return getOne(*this, name, &Setting::strings, otherwise, "a string");
}

StringRef Importer::getChoice(StringRef name, ArrayRef<StringRef> choices) {
  std::string given = getString(name, choices.front());
  const StringRef *found = llvm::find(choices, given);
  expect(found != choices.end(),
         "its " + name + " is '" + given + "', and not one of " + llvm::join(choices, ", "));
  return *found;
}

Numbers Importer::getIntegers(StringRef name, ArrayRef<int64_t> otherwise) {
  const Setting *setting = find(name);
  return Numbers(setting ? ArrayRef<int64_t>(setting->integers) : otherwise);
}

Type Importer::getElement(StringRef name) {
  int64_t number = getInteger(name, 0);
  Type element = from_onnx::getElementType(b.getContext(), number);
  expect(element || number == 0, "the element type " + Twine(number) + " is not supported");
  return element;
}

const Graph &Importer::getGraph(StringRef name) {
  const Setting *setting = find(name);
  expect(setting && setting->graph, "it needs a graph for its attribute '" + name + "'");
  return *setting->graph;
}

void Importer::ignore(ArrayRef<StringRef> names) { frame->usedSettings.insert_range(names); }

std::optional<Sizes> Importer::getList(StringRef name, size_t number) {
  if (const Setting *setting = find(name))
    return Sizes(setting->integers.begin(), setting->integers.end());
  return has(number) ? std::optional(integers(input(number))) : std::nullopt;
}

int64_t Importer::normalizeAxis(int64_t axis, int64_t rank) {
  expect(axis >= -rank && axis < rank,
         "the axis " + Twine(axis) + " is outside a tensor of rank " + Twine(rank));
  return axis < 0 ? axis + rank : axis;
}

Index Importer::normalizeAxis(Index axis, int64_t rank) {
  if (axis.known())
    return normalizeAxis(*axis.known(), rank);
  check((axis >= -rank) & (axis < rank), "the axis {} is outside a tensor of rank {}",
        {axis, rank});
  return select(axis < 0, axis + rank, axis);
}

int64_t Importer::getAxis(int64_t rank, std::optional<int64_t> otherwise) {
  return normalizeAxis(getInteger("axis", otherwise), rank);
}

} // namespace stepwell::from_onnx
