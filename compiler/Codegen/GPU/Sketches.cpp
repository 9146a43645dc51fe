#include "compiler/Codegen/GPU/Sketches.h"

#include "compiler/Dialect/Sw.h"
#include "compiler/Target/GpuChip.h"

namespace stepwell {

static void sketch(Emitter &b, const Twine &title,
                   function_ref<void(NamedAttrList &, const GpuChip &)> describe) {
  auto kernel = b.getInsertionBlock()->getParent()->getParentOfType<sw::KernelOp>();
  auto earlier = kernel->getAttrOfType<ArrayAttr>(kSketchesAttr);
  if (!earlier)
    return;
  NamedAttrList fields;
  fields.set("title", b.getStringAttr(title));
  describe(fields, getGpuChip(getTarget(kernel)));
  SetVector<Attribute> all(earlier.begin(), earlier.end());
  all.insert(fields.getDictionary(b.getContext()));
  kernel->setAttr(kSketchesAttr, b.getArrayAttr(all.getArrayRef()));
}

void sketchLayout(Emitter &b, const Twine &title, const TileLayout &layout) {
  auto list = [&](ArrayRef<TileLayout::Digit> digits) {
    return b.getArrayAttr(llvm::map_to_vector(digits, [&](TileLayout::Digit digit) -> Attribute {
      return b.getI64ArrayAttr({digit.size, digit.dimension, digit.stride});
    }));
  };
  sketch(b, title, [&](NamedAttrList &fields, const GpuChip &chip) {
    fields.set("threads", list(layout.threads));
    fields.set("registers", list(layout.registers));
    fields.set("lanes",
               b.getI64IntegerAttr(chip.subgroup > 1 ? chip.subgroup : layout.countThreads()));
  });
}

void sketchBanks(Emitter &b, const Twine &title, int64_t rows, int64_t words,
                 function_ref<int64_t(int64_t, int64_t)> locate) {
  constexpr int64_t kMostRows = 16;
  constexpr int64_t kMostWords = 32;
  sketch(b, title, [&](NamedAttrList &fields, const GpuChip &chip) {
    SmallVector<Attribute> table;
    for (int64_t row : llvm::seq(std::min(rows, kMostRows)))
      table.push_back(b.getI64ArrayAttr(
          llvm::map_to_vector(llvm::seq(std::min(words, kMostWords)),
                              [&](int64_t word) { return locate(row, word) % chip.banks; })));
    fields.set("banks", b.getI64IntegerAttr(chip.banks));
    fields.set("shape", b.getI64ArrayAttr({rows, words}));
    fields.set("table", b.getArrayAttr(table));
  });
}

void sketchPaddedBanks(Emitter &b, const Twine &title, int64_t rows, int64_t words,
                       int64_t padding) {
  sketchBanks(b, title + ", padded by " + Twine(padding), rows, words,
              [&](int64_t row, int64_t word) { return row * (words + padding) + word; });
}

} // namespace stepwell
