#include "simulator/Ops/Globals.h"

#include "compiler/Dialect/Sw.h"

namespace stepwell::sim {

Array getData(Machine &machine, Attribute value, ShapedType type) {
  auto result = dyn_cast<sw::InitializerResultAttr>(value);
  if (!result)
    return machine.getConstant(value, type);
  const std::vector<Array> &values = machine.getState<InitializerResults>().values;
  if (result.getIndex() >= values.size())
    unsupported("the initializer has given no result " + Twine(result.getIndex()));
  return values[result.getIndex()];
}

Datum &Global::get(Machine &machine) const {
  return machine.getGlobal(declaration, [&] {
    auto tensor = dyn_cast<RankedTensorType>(type);
    Sizes sizes(tensor ? tensor.getShape() : ArrayRef<int64_t>());
    llvm::replace(sizes, ShapedType::kDynamic, int64_t{0});
    RankedTensorType held = RankedTensorType::get(sizes, getElementTypeOrSelf(type));
    Attribute value = initial;
    if (isa_and_present<IntegerAttr, FloatAttr>(value))
      value = DenseElementsAttr::get(held, value);
    Array array = value ? getData(machine, value, held)
                        : Array::allocate(Element::in(type), sizes, Buffer::Contents::Zeros);
    if (tensor)
      return Datum{.array = array};
    return Datum{.cells = llvm::to_vector<2>(array.readAll())};
  });
}

void Global::emitLoad(Translator &t, Value result) const {
  t.emit([*this, to = t.slot(result)](Frame &f) { f.set(to, get(f.machine)); });
}

void Global::emitStore(Translator &t, Value value) const {
  t.emit([*this, from = t.slot(value)](Frame &f) {
    f.machine.getGlobal(declaration, [] { return Datum(); }) = f.get(from);
  });
}

} // namespace stepwell::sim
