// Notes what a caller needs to know of a function, before later phases change its type:
//   @f(%a: tensor<4x?xf32>, %b: tensor<?x?xf32>), with a check that dim(%a, 1) == dim(%b, 0)
//   ->  a has symbols [0] and b has [0, 1]

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Input/Reader.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/Support/Regex.h"

namespace stepwell {
#define GEN_PASS_DEF_RECORDSIGNATURESPASS
#include "compiler/Input/Passes.h.inc"

/// A dimension of a tensor.
using Size = std::pair<Value, int64_t>;

static std::optional<Size> matchSize(Value value) {
  auto dim = value.getDefiningOp<tensor::DimOp>();
  if (!dim || !dim.getConstantIndex())
    return std::nullopt;
  return Size(dim.getSource(), *dim.getConstantIndex());
}

/// The earliest size that this one is a copy of.
static Size trace(Size size) {
  while (Operation *op = size.first.getDefiningOp()) {
    auto empty = dyn_cast<tensor::EmptyOp>(op);
    std::optional<Size> given = empty && empty.getType().isDynamicDim(size.second)
                                    ? matchSize(empty.getDynamicSize(size.second))
                                    : std::nullopt;
    if (given)
      size = *given;
    else if (auto destinationStyle = dyn_cast<DestinationStyleOpInterface>(op))
      size.first = destinationStyle.getTiedOpOperand(cast<OpResult>(size.first))->get();
    else if (isa<tensor::CastOp>(op))
      size.first = op->getOperand(0);
    else
      break;
  }
  return size;
}

/// The parser keeps an argument's name in its location.
static StringRef findName(func::FuncOp function, BlockArgument argument) {
  if (auto name = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kNameAttr))
    return name;
  auto named = dyn_cast<NameLoc>(argument.getLoc());
  return named ? named.getName().strref() : "";
}

namespace {

/// Numbers the classes of sizes that the function's checks make equal.
class Symbols {
public:
  explicit Symbols(func::FuncOp function) {
    SmallVector<std::pair<Size, int64_t>> fixed;
    for (auto check : function.getOps<sw::AssertOp>()) {
      auto compare = check.getCondition().getDefiningOp<arith::CmpIOp>();
      if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq)
        continue;
      std::optional<Size> size = matchSize(compare.getLhs());
      if (!size)
        continue;
      if (std::optional<Size> other = matchSize(compare.getRhs()))
        classes.unionSets(trace(*size), trace(*other));
      else if (std::optional<int64_t> constant = getConstantIntValue(compare.getRhs()))
        fixed.emplace_back(trace(*size), *constant);
    }
    for (auto [size, value] : fixed)
      required[classes.getOrInsertLeaderValue(size)] = value;
    for (BlockArgument argument : function.getArguments())
      addNames(argument,
               function.getArgAttrOfType<ArrayAttr>(argument.getArgNumber(), kSizeNamesAttr));
  }

  sw::ValueSignatureAttr describe(StringRef name, Value value, Type declared) {
    SmallVector<int64_t> symbols;
    SmallVector<int64_t> suggestions;
    SmallVector<StringRef> own;
    auto type = dyn_cast<RankedTensorType>(declared);
    for (int64_t i = 0; type && i < type.getRank(); ++i) {
      if (!type.isDynamicDim(i))
        continue;
      Size leader = classes.getOrInsertLeaderValue(trace({value, i}));
      symbols.push_back(numbers.try_emplace(leader, numbers.size()).first->second);
      suggestions.push_back(required.lookup_or(leader, -1));
      own.push_back(names.lookup(leader));
    }
    return sw::ValueSignatureAttr::get(
        value.getContext(), name, declared, symbols, suggestions,
        names.empty() ? ArrayAttr() : Builder(value.getContext()).getStrArrayAttr(own));
  }

private:
  /// A class takes the first name that any of its sizes has, unless another class has taken that.
  void addNames(Value argument, ArrayAttr given) {
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    for (int64_t i = 0; given && type && i < type.getRank(); ++i) {
      size_t dynamic = type.isDynamicDim(i) ? type.getDynamicDimIndex(i) : given.size();
      auto name = dynamic < given.size() ? dyn_cast<StringAttr>(given[dynamic]) : nullptr;
      // Sizes without names are called d0, d1 and so on.
      if (name && !name.empty() && !llvm::Regex("^d[0-9]+$").match(name) &&
          !llvm::is_contained(llvm::make_second_range(names), name.strref()))
        names.try_emplace(classes.getOrInsertLeaderValue({argument, i}), name);
    }
  }

  DenseMap<Size, StringRef> names;
  llvm::EquivalenceClasses<Size> classes;
  DenseMap<Size, int64_t> required;
  DenseMap<Size, int64_t> numbers;
};

struct RecordSignatures : impl::RecordSignaturesPassBase<RecordSignatures> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    FunctionType declared = takeDeclaredType(function);
    Symbols symbols(function);
    SmallVector<sw::ValueSignatureAttr> arguments;
    for (auto [argument, type] : llvm::zip(function.getArguments(), declared.getInputs()))
      arguments.push_back(symbols.describe(findName(function, argument), argument, type));
    SmallVector<sw::ValueSignatureAttr> results;
    for (auto [result, type] :
         llvm::zip(function.front().getTerminator()->getOperands(), declared.getResults())) {
      auto name = function.getResultAttrOfType<StringAttr>(results.size(), kNameAttr);
      results.push_back(symbols.describe(name ? name.strref() : "", result, type));
    }
    function->setAttr(
        sw::SwDialect::kSignatureAttr,
        sw::SignatureAttr::get(&getContext(), function.getName(), arguments, results));
  }
};

} // namespace
} // namespace stepwell
