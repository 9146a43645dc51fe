// One file of op definitions serves several dialects, which each take their own.

#ifndef STEPWELL_COMPILER_INPUT_IREE_OWNOPS_H
#define STEPWELL_COMPILER_INPUT_IREE_OWNOPS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell::iree {

template <typename... Ops>
void addOwnOps(Dialect &dialect) {
  auto add = [&]<typename Op>() {
    if (Op::getOperationName().split('.').first == dialect.getNamespace())
      RegisteredOperationName::insert<Op>(dialect);
  };
  (add.template operator()<Ops>(), ...);
}

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_OWNOPS_H
