// One workgroup for each word of sum = lhs + rhs + addend. All three buffers share one descriptor,
// and the addend is the first word that is not pushed.
#version 450
layout(local_size_x = 1) in;

layout(binding = 0) buffer Shared { uint memory[]; };
layout(binding = 1) readonly buffer Record { uint record[]; };
layout(push_constant) uniform Words { uint firstWorkgroup, lhsAt, rhsAt, sumAt; };

void main() {
  uint index = firstWorkgroup + gl_WorkGroupID.x;
  memory[sumAt / 4 + index] = memory[lhsAt / 4 + index] + memory[rhsAt / 4 + index] + record[32];
}
