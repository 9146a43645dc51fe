#include "simulator/Ops/Combiner.h"

namespace stepwell::sim {

using arith::AtomicRMWKind;

Kernel getCombiner(AtomicRMWKind kind, Type type) {
  if (kind == AtomicRMWKind::assign) {
    Element element = Element::of(type);
    auto assign = [cells = element.cells](size_t count, Cell *out, const Cell *, const Cell *next,
                                          const Cell *) -> const char * {
      std::copy_n(next, count * cells, out);
      return nullptr;
    };
    return {assign, element};
  }
  // The kinds are named as their ops are, but for the last letter of `maxsi` and its like.
  StringRef name = stringifyAtomicRMWKind(kind);
  bool isShort = name.back() == 's' || name.back() == 'u';
  return getKernel(("arith." + name + (isShort ? "i" : "")).str(), type);
}

static APInt getIdentityBits(AtomicRMWKind kind, const Element &element) {
  if (kind == AtomicRMWKind::assign)
    unsupported("a reduction by assignment");
  OpBuilder builder(element.type.getContext());
  Type type = element.type.isIndex() ? builder.getI64Type() : element.type;
  bool isFinite = false;
  if (element.codec) {
    const llvm::fltSemantics &semantics = element.codec->semantics;
    isFinite = !APFloat::semanticsHasInf(semantics);
    if (!APFloat::semanticsHasNaN(semantics) && kind == AtomicRMWKind::maxnumf)
      kind = AtomicRMWKind::maximumf;
    if (!APFloat::semanticsHasNaN(semantics) && kind == AtomicRMWKind::minnumf)
      kind = AtomicRMWKind::minimumf;
  }
  TypedAttr value =
      arith::getIdentityValueAttr(kind, type, builder, builder.getUnknownLoc(), isFinite);
  if (auto number = dyn_cast<FloatAttr>(value))
    return number.getValue().bitcastToAPInt();
  return cast<IntegerAttr>(value).getValue();
}

std::vector<Cell> getIdentity(AtomicRMWKind kind, Type type, size_t count) {
  Element element = Element::of(type);
  APInt bits = getIdentityBits(kind, element);
  std::vector<Cell> cells(count * element.cells);
  for (auto [number, cell] : llvm::enumerate(cells))
    cell.bits = bits.getRawData()[number % element.cells];
  return cells;
}

} // namespace stepwell::sim
