// What `stepwell explain` draws of a GPU kernel, noted by the code that decides it. Nothing is
// noted unless the kernel has the attribute `sketches`, a list that each sketch is added to.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_SKETCHES_H
#define STEPWELL_COMPILER_CODEGEN_GPU_SKETCHES_H

#include "compiler/Target/TileLayout.h"

namespace stepwell {

inline constexpr StringLiteral kSketchesAttr = "sketches";

/// `layout` has two dimensions.
void sketchLayout(Emitter &b, const Twine &title, const TileLayout &layout);

/// The banks of an array in shared memory. `locate` gives the offset of a row's word.
void sketchBanks(Emitter &b, const Twine &title, int64_t rows, int64_t words,
                 function_ref<int64_t(int64_t row, int64_t word)> locate);
/// The same for rows that are followed by `padding` elements, of a word each.
void sketchPaddedBanks(Emitter &b, const Twine &title, int64_t rows, int64_t words,
                       int64_t padding);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_SKETCHES_H
