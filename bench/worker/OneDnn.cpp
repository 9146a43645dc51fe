#include "bench/worker/OneDnn.h"

namespace stepwell::bench::dnnl {

constexpr int kCpuEngine = 1, kAnyFormat = 1, kQueryImplementation = 8;
constexpr unsigned kInOrderStream = 1;

void check(int status, const char *what) {
  if (status != 0)
    throw std::runtime_error(what + (" failed with status " + std::to_string(status)));
}

OneDnn::OneDnn(const Setup &setup)
    : Library(setup.text("library")), engine(create("dnnl_engine_create", kCpuEngine, size_t{0})),
      stream(create("dnnl_stream_create", engine, kInOrderStream)) {}

std::string OneDnn::version() const {
  const int *parts = function<const int *()>("dnnl_version")();
  return std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." + std::to_string(parts[2]);
}

Array OneDnn::wrap(void *data, Sizes shape, Sizes strides, int type) const {
  Handle layout = create("dnnl_memory_desc_create_with_strides", static_cast<int>(shape.size()),
                         shape.data(), type, strides.empty() ? nullptr : strides.data());
  return {layout, create("dnnl_memory_create", layout, engine, data)};
}

Handle OneDnn::anyLayout(Sizes shape) const {
  return create("dnnl_memory_desc_create_with_tag", static_cast<int>(shape.size()), shape.data(),
                kF32, kAnyFormat);
}

void *OneDnn::allocate(size_t bytes) {
  return buffers.emplace_back(std::make_shared<Buffer>(bytes))->data();
}

Array OneDnn::allocate(Handle description, int query) {
  Handle layout =
      function<Handle(Handle, int, int)>("dnnl_primitive_desc_query_md")(description, query, 0);
  void *data = allocate(function<size_t(Handle)>("dnnl_memory_desc_get_size")(layout));
  return {layout, create("dnnl_memory_create", layout, engine, data)};
}

std::function<void()> OneDnn::bind(Handle description, std::vector<Argument> arguments) const {
  return [primitive = create("dnnl_primitive_create", description), stream = stream,
          arguments = std::move(arguments),
          execute = function<int(Handle, Handle, int, const Argument *)>("dnnl_primitive_execute"),
          wait = function<int(Handle)>("dnnl_stream_wait")] {
    check(execute(primitive, stream, static_cast<int>(arguments.size()), arguments.data()),
          "dnnl_primitive_execute");
    check(wait(stream), "dnnl_stream_wait");
  };
}

void OneDnn::add(Handle description, std::vector<Argument> arguments) {
  const char *name = nullptr;
  call("dnnl_primitive_desc_query", description, kQueryImplementation, 0, &name);
  implementation = name;
  // These exist to check the others, and take seconds a call.
  if (implementation.starts_with("ref"))
    throw std::runtime_error("it has only a reference implementation, " + implementation);
  steps.push_back(bind(description, std::move(arguments)));
}

Handle OneDnn::describeReorder(Array from, Array to) const {
  return create("dnnl_reorder_primitive_desc_create", from.layout, engine, to.layout, engine,
                kNone);
}

void OneDnn::addReorder(Array from, Array to) {
  steps.push_back(
      bind(describeReorder(from, to), {{kSource, from.memory}, {kDestination, to.memory}}));
}

Array OneDnn::reorderOnce(Array weights, Handle description) {
  Array to = allocate(description, kQueryWeights);
  bind(describeReorder(weights, to), {{kSource, weights.memory}, {kDestination, to.memory}})();
  return to;
}

Job OneDnn::finish(const std::string &remark) const {
  return {implementation + (remark.empty() ? "" : ", " + remark), version(),
          [steps = steps, buffers = buffers] {
            for (const std::function<void()> &step : steps)
              step();
          }};
}

} // namespace stepwell::bench::dnnl
