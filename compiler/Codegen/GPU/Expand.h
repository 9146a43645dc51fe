// Carries out each kind of schedule for a GPU. All emit at the evaluator's insertion point.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_EXPAND_H
#define STEPWELL_COMPILER_CODEGEN_GPU_EXPAND_H

#include "compiler/Codegen/Common/Evaluator.h"
#include "compiler/Codegen/GPU/FlatLoops.h"
#include "compiler/Codegen/GPU/Workgroup.h"
#include "compiler/Dialect/Gpu.h"

namespace stepwell {

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuLoopsAttr schedule);
void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuTransposeAttr schedule);
void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMatmulAttr schedule);
void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuAttentionAttr schedule);
void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMmaAttr schedule);
void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMmaAttentionAttr schedule);

/// Adds `lhs[i] * rhs[j]` to `sums[i][j]`, which is in row-major order.
void addOuterProduct(Emitter &b, MutableArrayRef<Value> sums, ArrayRef<Value> lhs,
                     ArrayRef<Value> rhs);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_EXPAND_H
