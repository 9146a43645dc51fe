// Calls a compiled matmul through the C API, on this program's own memory, and checks the answer.
//
//   stepwell compile examples/matmul_dynamic.mlir -o matmul.swm
//   call_matmul matmul.swm

#include <stepwell/runtime.h>

#include <stdio.h>
#include <stdlib.h>

enum { kM = 37, kN = 53, kK = 29 };

static float lhs[kM][kK];
static float rhs[kK][kN];
static float result[kM][kN];

static void check(sw_status status) {
  if (!status)
    return;
  fprintf(stderr, "error: %s\n", sw_status_message(status));
  sw_status_release(status);
  exit(EXIT_FAILURE);
}

// Small integers, so that the sums are exact in whatever order they are taken.
static float nextValue(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (float)(state >> 28) - 8;
}

static int countWrongElements(void) {
  int wrong = 0;
  for (int m = 0; m < kM; ++m) {
    for (int n = 0; n < kN; ++n) {
      float sum = 0;
      for (int k = 0; k < kK; ++k)
        sum += lhs[m][k] * rhs[k][n];
      wrong += result[m][n] != sum;
    }
  }
  return wrong;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: call_matmul MODULE.swm\n");
    return EXIT_FAILURE;
  }
  for (int k = 0; k < kK; ++k) {
    for (int m = 0; m < kM; ++m)
      lhs[m][k] = nextValue();
    for (int n = 0; n < kN; ++n)
      rhs[k][n] = nextValue();
  }

  sw_device *device;
  sw_module *module;
  sw_context *context;
  size_t matmul;
  check(sw_device_open("cpu", NULL, &device));
  check(sw_module_load_file(device, argv[1], &module));
  check(sw_module_find_function(module, "matmul", &matmul));
  check(sw_context_create(module, &context));

  const sw_input inputs[] = {
      {.struct_size = sizeof(sw_input),
       .element_type = SW_TYPE_F32,
       .rank = 2,
       .shape = (const int64_t[]){kM, kK},
       .data = lhs,
       .size = sizeof lhs},
      {.struct_size = sizeof(sw_input),
       .element_type = SW_TYPE_F32,
       .rank = 2,
       .shape = (const int64_t[]){kK, kN},
       .data = rhs,
       .size = sizeof rhs},
  };
  sw_output output = {.struct_size = sizeof output, .data = result, .capacity = sizeof result};
  check(sw_call(context, matmul, inputs, 2, &output, 1, NULL));

  sw_context_release(context);
  sw_module_release(module);
  sw_device_release(device);

  int wrong = countWrongElements();
  printf("%dx%d times %dx%d: %d of %d elements wrong\n", kM, kK, kK, kN, wrong, kM * kN);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
