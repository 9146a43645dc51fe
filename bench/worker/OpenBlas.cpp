// OpenBLAS as a job, through CBLAS with 32-bit sizes.

#include "bench/worker/Job.h"
#include "bench/worker/Library.h"

namespace stepwell::bench {

static constexpr int kRowMajor = 101;

static int transposition(bool transposed) { return transposed ? 112 : 111; }

/// The release and the kernels that it chose, as in "OpenBLAS 0.3.34 DYNAMIC_ARCH Zen".
static std::string version(const Library &library) {
  return library.function<const char *()>("openblas_get_config")();
}

Job makeOpenBlasGemm(const Setup &setup) {
  Library library(setup.text("library"));
  auto *gemm = library.function<void(int, int, int, int, int, int, float, const float *, int,
                                     const float *, int, float, float *, int)>("cblas_sgemm");
  return {"sgemm", version(library), [gemm, g = Gemm(setup)] {
            gemm(kRowMajor, transposition(g.transposeA), transposition(g.transposeB), g.m, g.n, g.k,
                 1, g.a, g.strideA, g.b, g.strideB, 0, g.c, g.n);
          }};
}

Job makeOpenBlasGemv(const Setup &setup) {
  Library library(setup.text("library"));
  auto *gemv = library.function<void(int, int, int, int, float, const float *, int, const float *,
                                     int, float, float *, int)>("cblas_sgemv");
  return {"sgemv", version(library), [gemv, g = Gemm(setup)] {
            // A row times a matrix is the transposed matrix times a column.
            gemv(kRowMajor, transposition(!g.transposeB), g.transposeB ? g.n : g.k, g.strideB, 1,
                 g.b, g.strideB, g.a, 1, 0, g.c, 1);
          }};
}

} // namespace stepwell::bench
