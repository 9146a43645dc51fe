// Carries out `#sw.attention_schedule`.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_ATTENTION_H
#define STEPWELL_COMPILER_CODEGEN_CPU_ATTENTION_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Emits, before `op`, loops that compute it into the buffers of its destinations.
void expandAttention(sw::AttentionOp op, sw::AttentionScheduleAttr schedule);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_ATTENTION_H
