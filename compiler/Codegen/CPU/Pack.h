// Copies a block of an input into the form that a microkernel reads fastest: contiguous, of the
// instruction's type, and padded with zeros so that no edge needs a special case.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_PACK_H
#define STEPWELL_COMPILER_CODEGEN_CPU_PACK_H

#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

/// Row r goes to `target + r * rowStride`, padded to a multiple of `depthMultiple`. Gives the copy.
/// If `source` is gathered, each row needs a cache line to spare.
Factor packRows(Emitter &b, const Factor &source, Index rows, Index depth, Address target,
                Index rowStride, int64_t depthMultiple);

/// Each `panelWidth` columns go to a panel laid out as `#sw.packed` describes, the panels
/// `panelStride` apart.
void packPanels(Emitter &b, const Factor &source, Index columns, Index depth, Address target,
                int64_t panelWidth, Index panelStride, const CpuInstruction &instruction);

/// Gives a vector of the rhs the type, and the offset, that `instruction` takes it with.
Value prepareRhs(Emitter &b, Value value, bool isUnsigned, const CpuInstruction &instruction);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_PACK_H
