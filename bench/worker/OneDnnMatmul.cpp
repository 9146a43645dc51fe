// oneDNN's matmuls as jobs.

#include "bench/worker/OneDnn.h"

namespace stepwell::bench {

using namespace dnnl;

static Job makeMatmul(const Setup &setup, bool reorderWeights) {
  OneDnn dnnl(setup);
  Gemm g(setup);
  Array lhs = dnnl.wrap(g.a, {g.m, g.k}, g.transposeA ? Sizes{1, g.m} : Sizes());
  Array rhs = dnnl.wrap(g.b, {g.k, g.n}, g.transposeB ? Sizes{1, g.k} : Sizes());
  Array result = dnnl.wrap(g.c, {g.m, g.n});
  Handle matmul = dnnl.create("dnnl_matmul_primitive_desc_create", dnnl.engine, lhs.layout,
                              reorderWeights ? dnnl.anyLayout({g.k, g.n}) : rhs.layout, kNone,
                              result.layout, kNone);
  if (reorderWeights)
    rhs = dnnl.reorderOnce(rhs, matmul);
  dnnl.add(matmul, {{kSource, lhs.memory}, {kWeights, rhs.memory}, {kDestination, result.memory}});
  return dnnl.finish(reorderWeights ? "reordered" : "");
}

Job makeOneDnnGemm(const Setup &setup) {
  OneDnn dnnl(setup);
  auto *gemm =
      dnnl.function<int(char, char, int64_t, int64_t, int64_t, float, const float *, int64_t,
                        const float *, int64_t, float, float *, int64_t)>("dnnl_sgemm");
  return {"sgemm", dnnl.version(), [gemm, g = Gemm(setup)] {
            check(gemm(g.transposeA ? 'T' : 'N', g.transposeB ? 'T' : 'N', g.m, g.n, g.k, 1, g.a,
                       g.strideA, g.b, g.strideB, 0, g.c, g.n),
                  "dnnl_sgemm");
          }};
}

Job makeOneDnnMatmul(const Setup &setup) { return makeMatmul(setup, /*reorderWeights=*/false); }

Job makeOneDnnReordered(const Setup &setup) { return makeMatmul(setup, /*reorderWeights=*/true); }

} // namespace stepwell::bench
