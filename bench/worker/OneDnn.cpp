// oneDNN as a job, through the C interface of its 3.x releases.

#include "bench/worker/Job.h"
#include "bench/worker/Library.h"

#include <array>
#include <vector>

namespace stepwell::bench {
namespace {

/// Any of oneDNN's opaque objects.
using Handle = void *;
using Pair = std::array<int64_t, 2>;

// The values of oneDNN's enums and macros.
constexpr int kCpuEngine = 1, kF32 = 3, kAnyFormat = 1;
constexpr unsigned kInOrderStream = 1;
constexpr int kQueryImplementation = 8, kQueryWeights = 131;
constexpr int kSource = 1, kDestination = 17, kWeights = 33;

struct Argument {
  int role;
  Handle memory;
};

void check(int status, const char *what) {
  if (status != 0)
    throw std::runtime_error(what + (" failed with status " + std::to_string(status)));
}

class OneDnn : public Library {
public:
  explicit OneDnn(const Setup &setup) : Library(setup.text("library")) {
    engine = create("dnnl_engine_create", kCpuEngine, size_t{0});
    stream = create("dnnl_stream_create", engine, kInOrderStream);
  }

  std::string version() const {
    const int *parts = function<const int *()>("dnnl_version")();
    return std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." +
           std::to_string(parts[2]);
  }

  /// Calls a function whose first parameter receives a new object.
  template <typename... Parameters>
  Handle create(const char *name, Parameters... values) const {
    Handle object = nullptr;
    check(function<int(Handle *, Parameters...)>(name)(&object, values...), name);
    return object;
  }

  Handle plainLayout(Pair shape, bool transposed) const {
    Pair strides = transposed ? Pair{1, shape[0]} : Pair{shape[1], 1};
    return create("dnnl_memory_desc_create_with_strides", 2, shape.data(), kF32, strides.data());
  }

  Handle memory(Handle layout, void *data) const {
    return create("dnnl_memory_create", layout, engine, data);
  }

  /// Makes the primitive once, and returns what runs it.
  std::function<void()> bind(Handle description, std::vector<Argument> arguments) const {
    return
        [primitive = create("dnnl_primitive_create", description), stream = stream,
         arguments = std::move(arguments),
         execute = function<int(Handle, Handle, int, const Argument *)>("dnnl_primitive_execute"),
         wait = function<int(Handle)>("dnnl_stream_wait")] {
          check(execute(primitive, stream, static_cast<int>(arguments.size()), arguments.data()),
                "dnnl_primitive_execute");
          check(wait(stream), "dnnl_stream_wait");
        };
  }

  Handle engine, stream;
};

Job makeMatmul(const Setup &setup, bool reorderWeights) {
  OneDnn dnnl(setup);
  Gemm g(setup);
  Pair weightsShape{g.k, g.n};
  Handle lhs = dnnl.plainLayout({g.m, g.k}, g.transposeA);
  Handle rhs = dnnl.plainLayout(weightsShape, g.transposeB);
  Handle result = dnnl.plainLayout({g.m, g.n}, false);
  Handle asked = reorderWeights ? dnnl.create("dnnl_memory_desc_create_with_tag", 2,
                                              weightsShape.data(), kF32, kAnyFormat)
                                : rhs;
  Handle none = nullptr;
  Handle matmul =
      dnnl.create("dnnl_matmul_primitive_desc_create", dnnl.engine, lhs, asked, none, result, none);

  Handle weights = dnnl.memory(rhs, g.b);
  std::shared_ptr<Buffer> storage;
  if (reorderWeights) {
    Handle chosen = dnnl.function<Handle(Handle, int, int)>("dnnl_primitive_desc_query_md")(
        matmul, kQueryWeights, 0);
    storage = std::make_shared<Buffer>(
        dnnl.function<size_t(Handle)>("dnnl_memory_desc_get_size")(chosen));
    Handle reordered = dnnl.memory(chosen, storage->data());
    Handle reorder = dnnl.create("dnnl_reorder_primitive_desc_create", rhs, dnnl.engine, chosen,
                                 dnnl.engine, none);
    dnnl.bind(reorder, {{kSource, weights}, {kDestination, reordered}})();
    weights = reordered;
  }

  const char *implementation = nullptr;
  check(dnnl.function<int(Handle, int, int, const char **)>("dnnl_primitive_desc_query")(
            matmul, kQueryImplementation, 0, &implementation),
        "dnnl_primitive_desc_query");
  std::function<void()> run = dnnl.bind(matmul, {{kSource, dnnl.memory(lhs, g.a)},
                                                 {kWeights, weights},
                                                 {kDestination, dnnl.memory(result, g.c)}});
  return {implementation + std::string(reorderWeights ? ", reordered" : ""), dnnl.version(),
          [run, storage] { run(); }};
}

} // namespace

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
