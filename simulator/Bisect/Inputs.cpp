#include "simulator/Bisect/Inputs.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Serialize.h"
#include "runtime/Signature.h"
#include "simulator/Bisect/Data/Random.h"
#include "simulator/Parameters.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/xxhash.h"

namespace stepwell::sim {
namespace {

struct InputKind {
  Interval<double> floats;
  Interval<int64_t> integers;
  /// For an integer by itself, or any `index`: these tend to be counts and positions.
  Interval<int64_t> counts;
  /// Of every dynamic dimension. With zero, they differ.
  int64_t size;
};

} // namespace

/// The first tells most. The next suit roots and divisors, then long products and indices.
static InputKind getInputKind(int attempt) {
  static constexpr InputKind kKinds[] = {
      {{-2, 2}, {-100, 100}, {1, 4}, 0},      {{0.25, 1}, {1, 7}, {1, 4}, 24},
      {{-0.0625, 0.0625}, {0, 3}, {0, 1}, 8}, {{-2, 2}, {0, 1}, {0, 0}, 8},
      {{-2, 2}, {1, 2}, {4, 4}, 4},           {{-2, 2}, {0, 1}, {2, 2}, 2},
      {{-2, 2}, {0, 1}, {1, 1}, 1},
  };
  if (attempt < std::ssize(kKinds))
    return kKinds[attempt];
  return {{-2, 2}, {attempt % 2, 1 + attempt % 2}, {0, 4}, 0};
}

static uint64_t makeSeed(StringRef key, int attempt) {
  return drawAt(llvm::xxh3_64bits(key), attempt);
}

Array toArray(const HostTensor &tensor, Type element) {
  return Array::over(Buffer::borrow(tensor.bytes, tensor.owner), 0, Element::of(element),
                     tensor.shape);
}

HostTensor toHostTensor(const Array &array) {
  auto copy = std::make_shared<Array>(array.clone());
  return {copy,
          {reinterpret_cast<const char *>(copy->buffer->bytes),
           static_cast<size_t>(copy->element.bytesFor(copy->count()))},
          {copy->sizes.begin(), copy->sizes.end()}};
}

Given::Given(const BisectRequest &request) : request(request) {
  for (const auto &[scope, path] : request.parameters)
    if (Status status = parameters.add(scope, path); status.failed())
      throw std::runtime_error(status.about(path).message());
}

const GivenInputs &Given::findInputs(sw::SignatureAttr signature) {
  auto [entry, isNew] = inputs.try_emplace(signature.getAsOpaquePointer());
  if (isNew && request.readInputs) {
    try {
      for (sw::ValueSignatureAttr argument : signature.getArguments())
        if (!isSupportedElementType(getElementTypeOrSelf(argument.getType())))
          throw std::runtime_error("no value can be given for " + formatType(argument.getType()));
      Signature described({signature.getName().str(), describeValues(signature.getArguments())});
      entry->second = request.readInputs(described.info());
      haveInputsFitted = true;
    } catch (const std::runtime_error &) {
      misfit = misfit ? misfit : std::current_exception();
    }
  }
  entry->second.values.resize(signature.getArguments().size());
  return entry->second;
}

ArrayRef<uint32_t> Given::findPushConstants(size_t count) {
  wordsWanted = std::max(wordsWanted, count);
  if (count != request.pushConstants.size())
    return {};
  haveWordsFitted = true;
  return request.pushConstants;
}

void Given::requireFit() const {
  if (misfit && !haveInputsFitted)
    std::rethrow_exception(misfit);
  if (!request.pushConstants.empty() && !haveWordsFitted && !inputs.empty())
    throw std::runtime_error("--push_constants gives " +
                             std::to_string(request.pushConstants.size()) + ", but this takes " +
                             std::to_string(wordsWanted));
}

Inputs::Inputs(Given &given, std::string subject, int attempt)
    : given(given), subject(std::move(subject)), attempt(attempt) {}

int64_t Inputs::chooseSize(int64_t symbol, size_t dynamicRank) const {
  if (int64_t size = getInputKind(attempt).size)
    return dynamicRank > 3 ? std::min<int64_t>(size, 8) : size;
  if (attempt > 0)
    return static_cast<int64_t>(1 + drawAt(attempt, symbol) % 4);
  // Odd, so that tiles leave remainders; and smaller where more of them multiply.
  static constexpr int64_t kSizes[][3] = {{37, 53, 21}, {7, 13, 19}, {3, 5, 7}, {3, 2, 3}};
  return kSizes[std::clamp<size_t>(dynamicRank, 2, 5) - 2][symbol % 3];
}

ArrayRef<Array> Inputs::get(ArrayRef<Port> ports) {
  std::string name = StringRef(subject).ltrim('@').str();
  if (!arguments.contains(name) && !ports.empty())
    std::ignore = get(
        sw::SignatureAttr::get(ports.front().type.getContext(), name, describePorts(ports), {}));
  ArrayRef<Array> values = arguments[name];
  if (values.size() < ports.size())
    unsupported("it takes more inputs than it did");
  return values.take_front(ports.size());
}

ArrayRef<Array> Inputs::get(sw::SignatureAttr signature) {
  ArrayRef<sw::ValueSignatureAttr> wanted = signature.getArguments();
  std::vector<Array> &values = arguments[signature.getName().str()];
  if (values.size() >= wanted.size())
    return values;
  GivenInputs user = given.findInputs(signature);
  size_t words = llvm::count_if(wanted, [](sw::ValueSignatureAttr argument) {
    return argument.getName().starts_with("push_constant_");
  });

  auto findSizes = [&](sw::ValueSignatureAttr argument) {
    auto tensor = dyn_cast<RankedTensorType>(argument.getType());
    Sizes sizes(tensor ? tensor.getShape() : ArrayRef<int64_t>());
    size_t dynamic = 0;
    for (int64_t &size : llvm::make_filter_range(sizes, ShapedType::isDynamic)) {
      int64_t symbol = argument.getSymbols()[dynamic];
      std::string name = nameSize(argument, dynamic);
      size = argument.getSuggestions()[dynamic++];
      hasMadeUpIntegers |= size < 0 && !user.sizes.contains(name);
      size = size < 0 ? chooseSize(symbol, argument.getSymbols().size()) : size;
      size = user.sizes.try_emplace(name, size).first->second;
    }
    return sizes;
  };
  for (size_t i = values.size(); i < wanted.size(); ++i) {
    Type element = getElementTypeOrSelf(wanted[i].getType());
    if (user.values[i]) {
      values.push_back(toArray(*user.values[i], element));
    } else if (i + words >= wanted.size()) {
      Cell word{getPushConstants(words)[i + words - wanted.size()]};
      values.push_back(Array::fromCells(Element::of(element), {}, &word));
    } else {
      values.push_back(makeUp("input " + std::to_string(i), element, findSizes(wanted[i])));
    }
  }
  return values;
}

ArrayRef<uint32_t> Inputs::getPushConstants(size_t count,
                                            function_ref<std::vector<uint32_t>(int)> choose) {
  if (pushConstants.empty())
    pushConstants = given.findPushConstants(count).vec();
  if (pushConstants.empty() && count > 0 && choose) {
    hasMadeUpIntegers = true;
    pushConstants = choose(attempt);
  }
  // They are sizes as a rule, which may take two words each.
  while (pushConstants.size() < count) {
    hasMadeUpIntegers = true;
    bool isHighWord = attempt % 2 == 0 && count % 2 == 0 && pushConstants.size() % 2 == 1;
    int64_t size = attempt == 0 ? 24 : getInputKind(attempt).size;
    pushConstants.push_back(isHighWord ? 0 : size);
  }
  return ArrayRef(pushConstants).take_front(count);
}

Array Inputs::makeUp(StringRef key, Type type, ArrayRef<int64_t> sizes) {
  Array &array = others[(key + " " + formatShape(sizes) + formatType(type)).str()];
  if (array.buffer)
    return array;
  Element element = Element::of(type);
  (element.codec ? hasMadeUpFloats : hasMadeUpIntegers) = true;
  InputKind kind = getInputKind(attempt);
  bool isCount = countElements(sizes) == 1 || type.isIndex();
  if (countElements(sizes) > 1 && kind.counts.least == kind.counts.most)
    kind.counts = kind.integers;
  return array = makeRandom(element, sizes, makeSeed(key, attempt), kind.floats,
                            isCount ? kind.counts : kind.integers);
}

Array Inputs::supply(Attribute value, ShapedType type) {
  auto parameter = dyn_cast<sw::ParameterAttr>(value);
  if (parameter && !given.request.parameters.empty())
    return *findParameter(given.parameters, value, type);
  std::string key;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    key = resource.getRawHandle().getKey();
  if (parameter) {
    key = parameter.getScope().str() + "::" + parameter.getKey().str();
    type = parameter.getType();
  }
  return makeUp(key, type.getElementType(), type.getShape());
}

std::string Inputs::describe() const {
  SmallVector<std::string> types;
  for (const auto &[name, values] : arguments)
    for (const Array &value : values)
      types.push_back((value.rank() ? formatShape(value.sizes) + "x" : "") +
                      formatType(value.element.type));
  return llvm::join(types, ", ");
}

} // namespace stepwell::sim
