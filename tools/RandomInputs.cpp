// Chooses sizes and elements for missing inputs.

#include "tools/RandomInputs.h"

#include "tools/Element.h"
#include "tools/Error.h"
#include "tools/Flags.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace stepwell::tools {
namespace {

std::string dimensionName(const sw_function_info &function, size_t argument, size_t axis) {
  std::string symbol = function.arguments[argument]->symbols[axis];
  return symbol.empty() ? "arg" + std::to_string(argument) + "_" + std::to_string(axis) : symbol;
}

/// Calls `visit` with the name, the argument and the axis of each dynamic dimension.
template <typename Visit>
void forEachDynamicDimension(const sw_function_info &function, Visit visit) {
  for (size_t argument = 0; argument < function.argument_count; ++argument)
    for (size_t axis = 0; axis < function.arguments[argument]->rank; ++axis)
      if (function.arguments[argument]->shape[axis] == SW_DYNAMIC)
        visit(dimensionName(function, argument, axis), argument, axis);
}

auto findSize(auto &sizes, const std::string &name) {
  return std::ranges::find(sizes, name, &NamedSizes::value_type::first);
}

void applyDim(const sw_function_info &function, const std::string &dim, NamedSizes &sizes) {
  auto [name, size] = parseDim(dim);
  auto entry = findSize(sizes, name);
  if (entry == sizes.end()) {
    std::vector<std::string> names;
    for (const auto &known : sizes)
      names.push_back(known.first);
    throw Error(std::string("@") + function.name + " has no dynamic size named " + quote(name) +
                (names.empty() ? "; all its sizes are static" : "; it has " + join(names)));
  }
  entry->second = size;
}

/// Floats lie between -1 and 1. Integers are small and positive, which suits a divisor, a shift or
/// a trip count as well as a factor.
uint64_t randomNumber(const ElementTypeInfo &type, std::mt19937_64 &generator) {
  if (type.kind == NumberKind::Float)
    return encodeFloat(type.type, std::uniform_real_distribution<>(
                                      type.format.signBit() ? -1 : 0.25, 1)(generator));
  return type.bits == 1 ? generator() % 2
                        : 1 + generator() % std::min<uint64_t>(7, lowBits(type.bits - 1));
}

/// Drawing each element of a large tensor would take longer than the benchmark, so runs of them
/// are copied from random places in a pool.
void fillRandomly(const Value &value, std::mt19937_64 &generator) {
  constexpr size_t kRun = 4096;
  const ElementTypeInfo &part = value.type.info().part();
  size_t count = value.type.numberCount();
  size_t poolCount = 4 * std::min(kRun, count);
  std::string pool(part.bytesFor(poolCount), '\0');
  for (size_t i = 0; i < poolCount; ++i)
    part.store(pool.data(), i, randomNumber(part, generator));
  size_t total = value.type.byteSize();
  size_t run = part.bytesFor(poolCount / 4);
  for (size_t done = 0; done < total; done += run)
    std::memcpy(value.data() + done,
                pool.data() + generator() % ((pool.size() - run) / part.bytes + 1) * part.bytes,
                std::min(run, total - done));
  part.clearPadding(value.data(), count);
}

} // namespace

NamedSizes findGivenSizes(const sw_function_info &function, const ValueList &given,
                          const std::vector<std::string> &dims) {
  NamedSizes sizes;
  forEachDynamicDimension(function, [&](const std::string &name, size_t, size_t) {
    if (findSize(sizes, name) == sizes.end())
      sizes.emplace_back(name, SW_DYNAMIC);
  });
  for (const std::string &dim : dims)
    applyDim(function, dim, sizes);

  NamedSizes requested = sizes;
  forEachDynamicDimension(function, [&](const std::string &name, size_t argument, size_t axis) {
    if (!given[argument])
      return;
    const Type &type = given[argument]->type;
    if (int64_t size = findSize(requested, name)->second;
        size != SW_DYNAMIC && size != type.shape[axis])
      throw Error("--dim says that " + name + " is " + std::to_string(size) + ", but input " +
                  std::to_string(argument) + ", " + type.mlirSpelling() + ", makes it " +
                  std::to_string(type.shape[axis]));
    // If given inputs disagree, the call says so.
    findSize(sizes, name)->second = type.shape[axis];
  });
  return sizes;
}

NamedSizes chooseSizes(const sw_function_info &function, const ValueList &given,
                       const std::vector<std::string> &dims) {
  NamedSizes sizes = findGivenSizes(function, given, dims);
  auto fallBackOn = [&](auto choose) {
    forEachDynamicDimension(function, [&](const std::string &name, size_t argument, size_t axis) {
      if (int64_t &size = findSize(sizes, name)->second; size == SW_DYNAMIC)
        size = choose(*function.arguments[argument], axis);
    });
  };
  fallBackOn([](const sw_value_info &info, size_t axis) { return info.suggested_shape[axis]; });
  // Leading dimensions are batches as a rule, and would multiply the time and the memory.
  fallBackOn([](const sw_value_info &info, size_t axis) { return axis + 2 < info.rank ? 1 : 128; });
  return sizes;
}

std::vector<Value> completeInputs(const sw_function_info &function, const ValueList &given,
                                  const NamedSizes &sizes, const Allocator &allocator) {
  std::mt19937_64 generator; // NOLINT(bugprone-random-generator-seed): runs must be comparable.
  std::vector<Value> inputs;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i]) {
      inputs.push_back(*given[i]);
      continue;
    }
    Type type = Type::of(*function.arguments[i]);
    for (size_t axis = 0; axis < type.shape.size(); ++axis)
      if (type.shape[axis] == SW_DYNAMIC)
        type.shape[axis] = findSize(sizes, dimensionName(function, i, axis))->second;
    inputs.push_back(withContext("input " + std::to_string(i),
                                 [&] { return Value::allocate(type, allocator); }));
    fillRandomly(inputs.back(), generator);
  }
  return inputs;
}

} // namespace stepwell::tools
