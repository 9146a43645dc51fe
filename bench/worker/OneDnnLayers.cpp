// The layers of bench/harness/layers.py as jobs for oneDNN. Each takes that file's operands.

#include "bench/worker/OneDnn.h"

#include <cmath>

namespace stepwell::bench {

using namespace dnnl;

constexpr int kInference = 96, kDirect = 1, kGeluErf = 49, kLinear = 38, kAdd = 131056;
constexpr int kAccurateSoftmax = 196608, kStrictMath = 0;
constexpr int kScale = 51, kShift = 52, kScalesOf = 4096, kSecondPostOpOperand = 65538;
constexpr unsigned kUsesScaleAndShift = 6;

static Array wrap(const OneDnn &dnnl, const Operand &operand) {
  return dnnl.wrap(operand.buffer.data(), operand.shape);
}

/// Attributes with one elementwise function after the primitive, and then perhaps an addition.
static Handle thenApply(const OneDnn &dnnl, int function, float factor, Handle addend = nullptr) {
  Handle after = dnnl.create("dnnl_post_ops_create");
  dnnl.call("dnnl_post_ops_append_eltwise", after, function, factor, 0.0F);
  if (addend)
    dnnl.call("dnnl_post_ops_append_binary", after, kAdd, addend);
  Handle attributes = dnnl.create("dnnl_primitive_attr_create");
  dnnl.call("dnnl_primitive_attr_set_post_ops", attributes, after);
  return attributes;
}

static void addSoftmax(OneDnn &dnnl, Array from, Array to, int axis) {
  dnnl.add(dnnl.create("dnnl_softmax_forward_primitive_desc_create", dnnl.engine, kInference,
                       kAccurateSoftmax, from.layout, to.layout, axis, kNone),
           {{kSource, from.memory}, {kDestination, to.memory}});
}

Job makeOneDnnMlp(const Setup &setup) {
  OneDnn dnnl(setup);
  bool reorders = setup.number("way") == 1;
  int64_t rows = setup.operands[0].shape[0];
  Array x = wrap(dnnl, setup.operands[0]);
  for (int layer : {0, 1}) {
    const Operand &given = setup.operands[1 + 2 * layer];
    int64_t columns = given.shape[1];
    Array weights = wrap(dnnl, given);
    Array bias = dnnl.wrap(setup.operands[2 + 2 * layer].buffer.data(), {1, columns});
    Array y =
        dnnl.wrap(layer == 0 ? dnnl.allocate(sizeof(float) * rows * columns) : setup.result.data(),
                  {rows, columns});
    Handle matmul =
        dnnl.create("dnnl_matmul_primitive_desc_create", dnnl.engine, x.layout,
                    reorders ? dnnl.anyLayout(given.shape) : weights.layout, bias.layout, y.layout,
                    layer == 0 ? thenApply(dnnl, kGeluErf, 0) : kNone);
    if (reorders)
      weights = dnnl.reorderOnce(weights, matmul);
    dnnl.add(matmul, {{kSource, x.memory},
                      {kWeights, weights.memory},
                      {kBias, bias.memory},
                      {kDestination, y.memory}});
    x = y;
  }
  return dnnl.finish(reorders ? "reordered" : "");
}

Job makeOneDnnConvolution(const Setup &setup) {
  OneDnn dnnl(setup);
  bool choosesLayout = setup.number("way") == 1;
  bool isNhwc = setup.number("nhwc") != 0;
  const Sizes &in = setup.operands[0].shape;
  const Sizes &filter = setup.operands[1].shape;
  bool isDepthwise = filter.size() == 3;
  int64_t batch = in[0], side = in[2], channels = in[isNhwc ? 3 : 1];
  int64_t features = setup.operands[2].shape[0];
  int64_t window = isNhwc ? filter.front() : filter.back();
  int64_t stride = setup.number("stride");
  auto wrapImage = [&](void *data, int64_t c, int64_t s) {
    return dnnl.wrap(data, {batch, c, s, s}, isNhwc ? Sizes{s * s * c, 1, s * c, c} : Sizes());
  };
  int64_t outSide = (side - 1) / stride + 1;
  Array x = wrapImage(setup.operands[0].buffer.data(), channels, side);
  Array y = wrapImage(setup.result.data(), features, outSide);
  Array bias = wrap(dnnl, setup.operands[2]);
  Sizes shape = isDepthwise ? Sizes{features, 1, 1, window, window}
                            : Sizes{features, channels, window, window};
  Sizes byWindow = isDepthwise
                       ? Sizes{1, 1, 1, window * features, features}
                       : Sizes{1, features, window * channels * features, channels * features};
  Array weights = dnnl.wrap(setup.operands[1].buffer.data(), shape, isNhwc ? byWindow : Sizes());

  Sizes strides = {stride, stride}, dilations = {0, 0}, before = {window / 2, window / 2};
  Sizes after(2, (outSide - 1) * stride + window - side - window / 2);
  Handle convolution =
      dnnl.create("dnnl_convolution_forward_primitive_desc_create", dnnl.engine, kInference,
                  kDirect, choosesLayout ? dnnl.anyLayout({batch, channels, side, side}) : x.layout,
                  dnnl.anyLayout(shape), bias.layout,
                  choosesLayout ? dnnl.anyLayout({batch, features, outSide, outSide}) : y.layout,
                  strides.data(), dilations.data(), before.data(), after.data(), kNone);
  auto choose = [&](Array given, int query) {
    Array chosen = dnnl.allocate(convolution, query);
    return dnnl.function<int(Handle, Handle)>("dnnl_memory_desc_equal")(given.layout, chosen.layout)
               ? given
               : chosen;
  };
  Array from = choose(x, kQuerySource), to = choose(y, kQueryDestination);
  if (from.memory != x.memory)
    dnnl.addReorder(x, from);
  dnnl.add(convolution, {{kSource, from.memory},
                         {kWeights, dnnl.reorderOnce(weights, convolution).memory},
                         {kBias, bias.memory},
                         {kDestination, to.memory}});
  if (to.memory != y.memory)
    dnnl.addReorder(to, y);
  return dnnl.finish(from.memory != x.memory ? "with reorders" : "");
}

Job makeOneDnnSoftmax(const Setup &setup) {
  OneDnn dnnl(setup);
  const Operand &x = setup.operands[0];
  addSoftmax(dnnl, wrap(dnnl, x), dnnl.wrap(setup.result.data(), x.shape),
             static_cast<int>(x.shape.size() - 1));
  return dnnl.finish();
}

Job makeOneDnnLayerNorm(const Setup &setup) {
  OneDnn dnnl(setup);
  Array x = wrap(dnnl, setup.operands[0]);
  dnnl.add(dnnl.create("dnnl_layer_normalization_forward_primitive_desc_create", dnnl.engine,
                       kInference, x.layout, x.layout, kNone, 1e-5F, kUsesScaleAndShift, kNone),
           {{kSource, x.memory},
            {kScale, wrap(dnnl, setup.operands[1]).memory},
            {kShift, wrap(dnnl, setup.operands[2]).memory},
            {kDestination, dnnl.wrap(setup.result.data(), setup.operands[0].shape).memory}});
  return dnnl.finish();
}

/// Two matmuls and a softmax: on all heads at once, or on one at a time so that scores stay cached.
Job makeOneDnnAttention(const Setup &setup) {
  OneDnn dnnl(setup);
  const Sizes &shape = setup.operands[0].shape;
  int64_t rows = shape[1], depth = shape[2], keys = setup.operands[1].shape[1];
  int64_t heads = setup.number("way") == 1 ? 1 : shape[0];
  Array scores = dnnl.wrap(dnnl.allocate(sizeof(float) * heads * rows * keys), {heads, rows, keys});
  Array mask = {};
  if (setup.operands.size() > 3)
    mask = dnnl.wrap(setup.operands[3].buffer.data(), {1, rows, keys});
  for (int64_t head = 0; head < shape[0]; head += heads) {
    auto part = [&](const Buffer &buffer, int64_t count) {
      return buffer.data<float>() + head * count * depth;
    };
    Array q = dnnl.wrap(part(setup.operands[0].buffer, rows), {heads, rows, depth});
    Array k = dnnl.wrap(part(setup.operands[1].buffer, keys), {heads, depth, keys},
                        {keys * depth, 1, depth});
    Array v = dnnl.wrap(part(setup.operands[2].buffer, keys), {heads, keys, depth});
    Array y = dnnl.wrap(part(setup.result, rows), {heads, rows, depth});
    std::vector<Argument> first = {
        {kSource, q.memory}, {kWeights, k.memory}, {kDestination, scores.memory}};
    if (mask.memory)
      first.push_back({kSecondPostOpOperand, mask.memory});
    dnnl.add(dnnl.create(
                 "dnnl_matmul_primitive_desc_create", dnnl.engine, q.layout, k.layout, kNone,
                 scores.layout,
                 thenApply(dnnl, kLinear, 1 / std::sqrt(static_cast<float>(depth)), mask.layout)),
             first);
    addSoftmax(dnnl, scores, scores, 2);
    dnnl.add(dnnl.create("dnnl_matmul_primitive_desc_create", dnnl.engine, scores.layout, v.layout,
                         kNone, y.layout, kNone),
             {{kSource, scores.memory}, {kWeights, v.memory}, {kDestination, y.memory}});
  }
  return dnnl.finish(heads == shape[0] ? "" : "by head");
}

Job makeOneDnnQuantized(const Setup &setup) {
  OneDnn dnnl(setup);
  const Operand &scales = setup.operands[2];
  int64_t rows = setup.operands[0].shape[0], columns = scales.shape[0];
  int64_t groups = scales.shape.size() == 1 ? 1 : scales.shape[1];
  int64_t depth = groups * setup.operands[1].shape.back();
  Array x = dnnl.wrap(setup.operands[0].buffer.data(), {rows, depth});
  Array weights = dnnl.wrap(setup.operands[1].buffer.data(), {depth, columns}, {1, depth},
                            setup.number("bits") == 4 ? kS4 : kS8);
  Array y = dnnl.wrap(setup.result.data(), {rows, columns});
  // It takes scales by group and then by column.
  auto *transposed = static_cast<float *>(dnnl.allocate(scales.buffer.size()));
  for (int64_t i = 0; i < groups * columns; ++i)
    transposed[i % groups * columns + i / groups] = scales.buffer.data<float>()[i];

  Handle attributes = dnnl.create("dnnl_primitive_attr_create");
  dnnl.call("dnnl_primitive_attr_set_fpmath_mode_v2", attributes, kStrictMath, 1);
  Sizes group = {depth / groups, 1};
  dnnl.call("dnnl_primitive_attr_set_scales", attributes, kWeights, groups == 1 ? 2 : 3,
            groups == 1 ? 0 : 2, group.data(), kF32);
  dnnl.add(dnnl.create("dnnl_matmul_primitive_desc_create", dnnl.engine, x.layout, weights.layout,
                       kNone, y.layout, attributes),
           {{kSource, x.memory},
            {kWeights, weights.memory},
            {kScalesOf | kWeights, dnnl.wrap(transposed, {groups * columns}).memory},
            {kDestination, y.memory}});
  return dnnl.finish();
}

} // namespace stepwell::bench
