// Fails with its second message, and one value.
#version 450
layout(local_size_x = 16) in;

layout(binding = 0) buffer Record { uint hasFailed, message, values[]; };
layout(push_constant) uniform Words { uint firstWorkgroup, low, high; };

void main() {
  if (atomicExchange(hasFailed, 1) == 0) {
    message = 1;
    values[0] = low;
    values[1] = high;
  }
}
