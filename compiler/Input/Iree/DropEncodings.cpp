// Stores encoded tensors in row-major order, which is one of the layouts that an encoding allows:
//   tensor<4x8xf32, #iree_encoding.encoding<...>>  ->  tensor<4x8xf32>
// Inside a program, flow chooses where packing pays. Only a dispatch's bindings show their layout
// to a caller, and they have theirs by now.

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Passes.h"

namespace stepwell {
#define GEN_PASS_DEF_DROPENCODINGSPASS
#include "compiler/Input/Iree/Passes.h.inc"

RankedTensorType iree::dropLayout(RankedTensorType type) {
  Attribute encoding = type.getEncoding();
  bool isLayout = isa_and_present<EncodingAttr, OpaqueAttr>(encoding) ||
                  (encoding && encoding.getDialect().getNamespace() == "gpu");
  return isLayout ? type.dropEncoding() : type;
}

namespace {
struct DropEncodings : impl::DropEncodingsPassBase<DropEncodings> {
  void runOnOperation() override {
    AttrTypeReplacer replacer;
    replacer.addReplacement([](RankedTensorType type) { return iree::dropLayout(type); });
    replacer.addReplacement([](DenseElementsAttr constant) -> Attribute {
      auto type = dyn_cast<RankedTensorType>(constant.getType());
      return type && type.getEncoding() ? constant.reshape(iree::dropLayout(type)) : constant;
    });
    replacer.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true,
                                          /*replaceLocs=*/false, /*replaceTypes=*/true);
  }
};
} // namespace
} // namespace stepwell
