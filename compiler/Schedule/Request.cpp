#include "compiler/Schedule/Request.h"

namespace stepwell {

constexpr StringLiteral kKey = "sw.request";

Location MmaRequest::attachTo(Location location) const {
  Builder b(location.getContext());
  Attribute numbers = b.getDenseI64ArrayAttr(
      {shape[0], shape[1], shape[2], tile[0], tile[1], subgroups[0], subgroups[1], depth});
  return b.getFusedLoc(
      location, b.getArrayAttr({b.getStringAttr(kKey), b.getStringAttr(instruction), numbers}));
}

std::optional<MmaRequest> MmaRequest::find(Location location) {
  std::optional<MmaRequest> request;
  location->walk([&](Location part) {
    auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(part);
    ArrayRef<Attribute> fields = fused ? fused.getMetadata().getValue() : ArrayRef<Attribute>();
    if (fields.size() != 3 || fields[0] != StringAttr::get(part.getContext(), kKey))
      return WalkResult::advance();
    auto name = dyn_cast<StringAttr>(fields[1]);
    if (auto x = dyn_cast<DenseI64ArrayAttr>(fields[2]); name && x && x.size() == 8)
      request = {name, {x[0], x[1], x[2]}, {x[3], x[4]}, {x[5], x[6]}, x[7]};
    return WalkResult::interrupt();
  });
  return request;
}

} // namespace stepwell
