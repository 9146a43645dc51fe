#include "compiler/HAL/Segments.h"

#include "compiler/Constants/Data.h"
#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {

bool needsBytes(ElementsAttr value) {
  auto splat = dyn_cast<SplatElementsAttr>(value);
  return splat ? llvm::any_of(splat.getRawData(), [](char byte) { return byte != 0; })
               : !isLate(value);
}

static int64_t getEnd(sw::DataOp data) {
  ShapedType type = data.getValue().getShapedType();
  return data.getOffset() + *getStaticBytes(RankedTensorType::get(
                                type.getShape(), type.getElementType(), data.getLayoutAttr()));
}

static Packing describeLayout(sw::DataOp data) {
  sw::PackedAttr layout = data.getLayoutAttr();
  if (!layout)
    return {};
  return {layout.getShape(), layout.getWide(), layout.getDepth(), layout.getTile(),
          layout.getGroup()};
}

/// `segment` starts as zeros.
static void write(sw::DataOp data, char *segment) {
  ElementsAttr value = data.getValue();
  char *target = segment + data.getOffset();
  if (!needsBytes(value))
    return;
  if (!data.getLayout())
    return writeElements(value, target);
  std::string converted;
  pack(describeLayout(data), getStoredBits(value.getElementType()),
       readElements(value, converted).data(), target);
}

static LateConstant describeLate(sw::DataOp data) {
  ElementsAttr value = data.getValue();
  LateConstant constant{.elementType = getRuntimeType(getNameableType(value.getElementType())),
                        .shape = value.getShapedType().getShape(),
                        .packing = describeLayout(data),
                        .isTransient = data.getTransient()};
  if (data.getGlobal())
    constant.globalsOffset = data.getOffset();
  if (auto parameter = dyn_cast<sw::ParameterAttr>(value)) {
    constant.scope = parameter.getScope().str();
    constant.key = parameter.getKey().str();
  } else {
    constant.result = cast<sw::InitializerResultAttr>(value).getIndex();
  }
  return constant;
}

Segments::Segments(ModuleOp variant) {
  SmallVector<sw::DataOp> numbered;
  SmallVector<sw::DataOp> lateGlobals;
  for (sw::DataOp data : variant.getOps<sw::DataOp>()) {
    if (!data.getGlobal()) {
      (isLate(data.getValue()) ? numbered : constants).push_back(data);
      continue;
    }
    globalsBytes = std::max(globalsBytes, getEnd(data));
    if (isLate(data.getValue())) {
      lateGlobals.push_back(data);
    } else if (needsBytes(data.getValue())) {
      globals.resize(std::max<size_t>(globals.size(), getEnd(data)));
      write(data, globals.data());
    }
  }
  std::ranges::sort(numbered, {}, &sw::DataOp::getSegment);
  for (sw::DataOp data : llvm::concat<sw::DataOp>(numbered, lateGlobals))
    late.push_back(describeLate(data));
  for (sw::DataOp data : constants)
    blob.bytes = std::max<size_t>(blob.bytes, getEnd(data));
  blob.write = [this](char *segment) {
    for (sw::DataOp data : constants)
      write(data, segment);
  };
}

bool Segments::hasSameConstants(const Segments &other) const {
  return llvm::equal(constants, other.constants, [](sw::DataOp first, sw::DataOp second) {
    return first.getProperties() == second.getProperties();
  });
}

void Segments::describe(ModuleVariant &variant) const {
  variant.globals = globals;
  variant.zeroedGlobalsBytes = globalsBytes - globals.size();
  variant.lateConstants = late;
}

} // namespace stepwell
