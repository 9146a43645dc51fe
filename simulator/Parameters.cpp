#include "simulator/Parameters.h"

#include "compiler/Dialect/ElementTypes.h"

namespace stepwell::sim {

std::optional<Array> findParameter(const Parameters &files, Attribute value, ShapedType type) {
  auto parameter = dyn_cast<sw::ParameterAttr>(value);
  if (!parameter)
    return std::nullopt;
  type = parameter.getType();
  HostTensor tensor;
  Status status = files.find({.scope = parameter.getScope().str(),
                              .key = parameter.getKey().str(),
                              .elementType = getRuntimeType(type.getElementType()),
                              .shape = type.getShape().vec()},
                             tensor);
  if (status.failed())
    unsupported(status.message());
  return Array::over(Buffer::borrow(tensor.bytes, tensor.owner), 0, Element::in(type),
                     type.getShape());
}

} // namespace stepwell::sim
