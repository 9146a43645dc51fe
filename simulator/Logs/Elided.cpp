#include "simulator/Logs/Elided.h"

#include "simulator/Interpreter/Fault.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace stepwell::sim {

int ElidedConstants::follow(ModuleOp module) {
  std::set<std::string> found;
  // The ops that hold one, and the symbols among those.
  DenseSet<Operation *> holders;
  DenseSet<Attribute> names;
  module.walk([&](Operation *op) {
    for (NamedAttribute attribute : op->getAttrDictionary()) {
      auto value = dyn_cast<DenseResourceElementsAttr>(attribute.getValue());
      if (!value || value.getRawHandle().getBlob())
        continue;
      found.insert(value.getRawHandle().getKey().str() + " " +
                   formatShape(value.getType().getShape()) + formatType(value.getElementType()));
      holders.insert(op);
      if (Attribute name = op->getAttr(SymbolTable::getSymbolAttrName()))
        names.insert(FlatSymbolRefAttr::get(cast<StringAttr>(name)));
    }
  });

  // For each value that needs no input, whether it comes from an elided constant.
  DenseMap<Value, bool> isElided;
  int64_t count = 0;
  if (!found.empty()) {
    module.walk([&](Operation *op) {
      if (!llvm::all_of(op->getOperands(), [&](Value value) { return isElided.contains(value); }))
        return;
      bool computes = llvm::any_of(op->getOperands(), [&](Value value) { return isElided[value]; });
      bool loads = llvm::any_of(op->getAttrDictionary(), [&](NamedAttribute attribute) {
        return names.contains(attribute.getValue());
      });
      count += computes && !op->hasTrait<OpTrait::IsTerminator>();
      for (Value result : op->getResults())
        isElided[result] = computes || loads || holders.contains(op);
    });
  }
  bool isFolded = count < foldable || !std::ranges::includes(constants, found);
  folds = folds ? *folds + isFolded : 0;
  constants = std::move(found);
  foldable = count;
  return *folds;
}

} // namespace stepwell::sim
