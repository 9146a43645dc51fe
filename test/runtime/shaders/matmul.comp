// One thread for each element of a product of f32 matrices.
#version 450
layout(local_size_x = 16) in;

layout(binding = 0) readonly buffer Lhs { float lhs[]; };
layout(binding = 1) readonly buffer Rhs { float rhs[]; };
layout(binding = 2) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Words { uint firstWorkgroup, lhsAt, rhsAt, resultAt, m, n, k; };

void main() {
  uint index = firstWorkgroup * 16 + gl_GlobalInvocationID.x;
  if (index >= m * n)
    return;
  float sum = 0;
  for (uint i = 0; i < k; ++i)
    sum += lhs[lhsAt / 4 + index / n * k + i] * rhs[rhsAt / 4 + i * n + index % n];
  result[resultAt / 4 + index] = sum;
}
