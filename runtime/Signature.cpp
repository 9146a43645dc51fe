// Builds the C API's view of a signature, and words the errors for arguments that do not fit it.

#include "runtime/Signature.h"

#include "runtime/ElementType.h"
#include "runtime/Text.h"

#include <algorithm>
#include <map>

namespace stepwell {
namespace {

bool accepts(sw_element_type parameter, sw_element_type argument) {
  const ElementTypeInfo *given = findElementType(argument);
  return given && given->isCompatibleWith(*findElementType(parameter));
}

std::string spellInput(const sw_input &input, bool asScalar = false) {
  if (const ElementTypeInfo *type = findElementType(input.element_type);
      type && asScalar && input.rank == 0)
    return type->name;
  return spellTensor(input.element_type, {input.shape, input.rank});
}

std::string nameValue(const char *role, size_t index, const ValueSignature &value,
                      const std::string &function) {
  return role + std::to_string(index) + (value.name.empty() ? "" : " ('" + value.name + "')") +
         " of @" + function;
}

std::string listTypes(const std::vector<const sw_value_info *> &values, std::string_view noun) {
  std::vector<std::string> types;
  types.reserve(values.size());
  for (const sw_value_info *value : values)
    types.emplace_back(value->type);
  return counted(types.size(), noun) + (types.empty() ? "" : " (" + join(types) + ")");
}

} // namespace

Status tensorBytes(size_t elementBytes, std::span<const int64_t> shape, size_t &bytes) {
  auto product = static_cast<int64_t>(elementBytes);
  bool overflows = false;
  bool isEmpty = false;
  for (int64_t size : shape) {
    if (size < 0) [[unlikely]]
      return {SW_PROGRAM_ERROR, "the shape " + spellShape(shape) + " has a negative size"};
    overflows |= __builtin_mul_overflow(product, size, &product);
    isEmpty |= size == 0;
  }
  if (overflows && !isEmpty) [[unlikely]]
    return {SW_OUT_OF_MEMORY, "the size of " + spellShape(shape) + " elements of " +
                                  counted(elementBytes, "byte") + " overflows 64 bits"};
  bytes = product;
  return {};
}

Status tensorBytes(const ElementTypeInfo &type, std::span<const int64_t> shape, size_t &bytes) {
  STEPWELL_TRY(tensorBytes(type.bytes, shape, bytes));
  if (type.isPacked())
    bytes = type.bytesFor(bytes);
  return {};
}

Signature::Signature(FunctionSignature signature) : stored(std::move(signature)) {
  std::map<std::string_view, Place> firstUses;
  for (const ValueSignature &argument : stored.arguments) {
    for (size_t index = 0; index < argument.dimensions.size(); ++index) {
      const Dimension &dimension = argument.dimensions[index];
      if (dimension.size != SW_DYNAMIC || dimension.symbol.empty())
        continue;
      Place place{arguments.size(), index};
      if (auto [first, isNew] = firstUses.try_emplace(dimension.symbol, place); !isNew)
        agreements.emplace_back(first->second, place);
    }
    arguments.push_back(describe(argument));
  }
  for (const ValueSignature &result : stored.results)
    results.push_back(describe(result));
  function = {.name = stored.name.c_str(),
              .argument_count = arguments.size(),
              .arguments = arguments.data(),
              .result_count = results.size(),
              .results = results.data(),
              .uses_globals = stored.usesGlobals};
}

const sw_value_info *Signature::describe(const ValueSignature &signature) {
  Value &value = values.emplace_back();
  for (const Dimension &dimension : signature.dimensions) {
    bool isDynamic = dimension.size == SW_DYNAMIC;
    value.shape.push_back(dimension.size);
    value.suggestedShape.push_back(isDynamic ? dimension.suggestedSize : dimension.size);
    value.symbols.push_back(isDynamic ? dimension.symbol.c_str() : "");
  }
  value.type = signature.isScalar
                   ? findElementType(signature.elementType)->name
                   : spellTensor(signature.elementType, value.shape, /*allowDynamic=*/true);
  value.info = {.name = signature.name.c_str(),
                .type = value.type.c_str(),
                .element_type = signature.elementType,
                .is_scalar = signature.isScalar,
                .rank = value.shape.size(),
                .shape = value.shape.data(),
                .symbols = value.symbols.data(),
                .suggested_shape = value.suggestedShape.data()};
  return &value.info;
}

std::string Signature::nameArgument(size_t index) const {
  return nameValue("argument ", index, stored.arguments[index], stored.name);
}

std::string Signature::nameResult(size_t index) const {
  return nameValue("result ", index, stored.results[index], stored.name);
}

Status Signature::checkCounts(size_t inputCount, size_t outputCount) const {
  if (inputCount != arguments.size())
    return {SW_INVALID_ARGUMENT, "@" + stored.name + " takes " + listTypes(arguments, "argument") +
                                     ", but was given " + std::to_string(inputCount)};
  if (outputCount != results.size())
    return {SW_INVALID_ARGUMENT, "@" + stored.name + " returns " + listTypes(results, "result") +
                                     ", but was given " + counted(outputCount, "output")};
  return {};
}

Status Signature::checkArgument(size_t index, const sw_input &input, size_t &bytes) const {
  const sw_value_info &parameter = *arguments[index];
  auto refuse = [&](const std::string &fault) {
    return Status(SW_INVALID_ARGUMENT, nameArgument(index) + fault);
  };
  if (input.rank > 0 && !input.shape)
    return refuse(" has rank " + std::to_string(input.rank) + ", but its shape is NULL");
  std::span<const int64_t> shape(input.shape, input.rank);
  auto fits = [](int64_t wanted, int64_t given) {
    return wanted == SW_DYNAMIC ? given >= 0 : given == wanted;
  };
  if (!accepts(parameter.element_type, input.element_type) ||
      !std::ranges::equal(shapeOf(parameter), shape, fits))
    return refuse(std::string(" must be ") + parameter.type + ", but was given " +
                  spellInput(input, parameter.is_scalar));
  if (Status status = tensorBytes(*findElementType(input.element_type), shape, bytes);
      status.failed())
    return status.about(nameArgument(index));
  if (size_t given = input.data ? input.size : 0; given < bytes)
    return refuse(" is " + spellInput(input, parameter.is_scalar) + " and needs " +
                  counted(bytes, "byte") + ", but was given " +
                  (input.data ? std::to_string(given) : "NULL"));
  return {};
}

Status Signature::checkAgreement(std::span<const sw_input *const> inputs) const {
  auto sizeAt = [&](Place place) { return inputs[place.argument]->shape[place.dimension]; };
  auto spell = [&](Place place) {
    return "dimension " + std::to_string(place.dimension) + " of argument " +
           std::to_string(place.argument) + " (" + spellInput(*inputs[place.argument]) + ") is " +
           std::to_string(sizeAt(place));
  };
  for (auto [first, later] : agreements)
    if (sizeAt(first) != sizeAt(later))
      return {SW_INVALID_ARGUMENT, "@" + stored.name + " was given sizes that must agree and do " +
                                       "not: " + spell(first) + ", but " + spell(later)};
  return {};
}

} // namespace stepwell
