// The `index` dialect, which is `arith` on 64 bits under other names.

#include "simulator/Ops/Elementwise.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"

namespace stepwell::sim {

void addIndexRules(Rules &rules) {
  static constexpr std::pair<StringRef, StringRef> kTwins[] = {{"add", "addi"},
                                                               {"sub", "subi"},
                                                               {"mul", "muli"},
                                                               {"divs", "divsi"},
                                                               {"divu", "divui"},
                                                               {"rems", "remsi"},
                                                               {"remu", "remui"},
                                                               {"maxs", "maxsi"},
                                                               {"maxu", "maxui"},
                                                               {"mins", "minsi"},
                                                               {"minu", "minui"},
                                                               {"shl", "shli"},
                                                               {"shrs", "shrsi"},
                                                               {"shru", "shrui"},
                                                               {"ceildivs", "ceildivsi"},
                                                               {"ceildivu", "ceildivui"},
                                                               {"and", "andi"},
                                                               {"or", "ori"},
                                                               {"floordivs", "floordivsi"},
                                                               {"xor", "xori"},
                                                               {"casts", "index_cast"},
                                                               {"castu", "index_castui"}};
  for (auto [name, twin] : kTwins)
    rules.addElementwise(("index." + name).str(), rules.kernels[("arith." + twin).str()].front());
  rules.addElementwise("index.cmp", [](Operation *op, Type type, Type result) {
    return compareIntegers(stringifyEnum(cast<index::CmpOp>(op).getPred()), type, result);
  });
  rules.addEach<index::ConstantOp, index::BoolConstantOp>(
      [](Translator &t, auto op) { translateConstant(t, op, op.getValueAttr()); });
  rules.add([](Translator &t, index::SizeOfOp op) { t.setConstant(op, Cell{64}); });
}

} // namespace stepwell::sim
