#include "compiler/Input/Iree/LoweringConfig.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/Regex.h"

namespace stepwell {

/// What is between the brackets of an attribute of IREE's, such as `#iree_gpu.mma_layout<...>`.
static StringRef getBody(Attribute attribute) {
  auto opaque = dyn_cast_if_present<OpaqueAttr>(attribute);
  return opaque ? opaque.getAttrData().split('<').second.rsplit('>').first : "";
}

/// Those of a list that are positive. A zero marks a loop that is not tiled at that level.
static SmallVector<int64_t> getSizes(Attribute attribute) {
  SmallVector<int64_t> sizes;
  if (auto list = dyn_cast_if_present<ArrayAttr>(attribute))
    for (Attribute each : list)
      if (auto size = dyn_cast<IntegerAttr>(each))
        if (int64_t value = size.getValue().getLimitedValue(INT16_MAX); value > 0)
          sizes.push_back(value);
  return sizes;
}

std::optional<MmaRequest> readLoweringConfig(Operation *op) {
  StringRef text = getBody(op->getAttr("lowering_config"));
  if (!text.contains("mma_kind"))
    return std::nullopt;
  MLIRContext *context = op->getContext();
  ScopedDiagnosticHandler quiet(context, [](Diagnostic &) {});
  auto config = dyn_cast_if_present<DictionaryAttr>(parseAttribute(text, context));
  if (!config)
    return std::nullopt;

  MmaRequest request = {getBody(config.get("mma_kind"))};
  SmallVector<StringRef> shape;
  SmallVector<int64_t> tile = getSizes(config.get("workgroup"));
  SmallVector<int64_t> depth = getSizes(config.get("reduction"));
  if (!llvm::Regex("_([1-9][0-9]?)x([1-9][0-9]?)x([1-9][0-9]?[0-9]?)_")
           .match(request.instruction, &shape) ||
      tile.size() < 2 || depth.empty())
    return std::nullopt;
  for (auto [size, digits] : llvm::zip_equal(request.shape, llvm::drop_begin(shape)))
    llvm::to_integer(digits, size);
  request.tile = {tile[tile.size() - 2], tile.back()};
  request.depth = depth.back();

  // One pipeline counts subgroups. The other counts instructions: of each subgroup, and of a step.
  SmallVector<int64_t> places = getSizes(config.get("subgroup"));
  for (size_t i : {0, 1}) {
    Attribute count = config.get(i == 0 ? "subgroup_m_count" : "subgroup_n_count");
    if (count)
      request.subgroups[i] = llvm::sum_of(getSizes(ArrayAttr::get(context, count)));
    else if (places.size() >= 2)
      request.subgroups[i] = request.tile[i] / places[places.size() - 2 + i] / request.shape[i];
    else
      return std::nullopt;
  }
  if (places.size() >= 2)
    request.depth *= request.shape[2];
  return request;
}

} // namespace stepwell
