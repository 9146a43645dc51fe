// TOSA's matmuls, convolutions and Fourier transforms. Each comes out as plain contractions, with
// zero points and the bias in ops around them.

#include "compiler/Input/Tosa/Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace stepwell::from_tosa {

/// Adds the sums of products to `start`, whose dimensions are the first loops.
static Tensor accumulate(Lowering &l, const Access &x, const Access &w, const Tensor &start) {
  Type element = start.getElementType();
  return l.generic({x, w}, {start, l.loops(start.getRank())}, [&](Terms e) {
    Term lhs = e[0].to(element, x.tensor.isUnsigned);
    return e[2] + lhs * e[1].to(element, w.tensor.isUnsigned);
  });
}

/// The sums of (x - xZero) * (w - wZero). The usual zero point is that of x, and it is taken out
/// afterwards, as xZero times the sums of w: those are constants if w is, and x stays narrow.
static Tensor contract(Lowering &l, const Access &x, Value xZero, Access w, Value wZero,
                       const Sizes &sizes) {
  Type element = getAccumulator(l.getResultElement());
  if (auto given = l.op->getAttrOfType<TypeAttr>("acc_type"); given && !x.tensor.isFloat())
    element = getAccumulator(given.getValue());
  Term zero = l.constant(element, 0);
  if (x.tensor.isFloat())
    return accumulate(l, x, w, l.filled(sizes, zero));

  if (Term point = l.scalar(wZero); !matchPattern(point.get(), m_Zero())) {
    Type wide = point.getWidth() <= 8 ? l.b.getI16Type() : element;
    bool isUnsigned = w.tensor.isUnsigned;
    w.tensor = l.elementwise(w.tensor, wide, [&](Terms e) {
      return e[0].to(wide, isUnsigned) - point.to(wide, isUnsigned);
    });
  }
  Tensor products = accumulate(l, x, w, l.filled(sizes, zero));
  Term point = l.scalar(xZero);
  if (matchPattern(point.get(), m_Zero()))
    return products;

  Access sums;
  Sizes keptSizes;
  SmallVector<AffineExpr> kept;
  for (auto [i, index] : llvm::enumerate(w.indices)) {
    if (cast<AffineDimExpr>(index).getPosition() >= sizes.size())
      continue;
    sums.indices.push_back(index);
    keptSizes.push_back(w.tensor.sizes[i]);
    kept.push_back(l.loop(i));
  }
  point = point.to(element, x.tensor.isUnsigned);
  sums.tensor =
      l.generic({{w.tensor, l.loops(w.tensor.getRank())}}, {l.filled(keptSizes, zero), kept},
                [&](Terms e) { return e[1] + e[0].to(element, w.tensor.isUnsigned); });
  return l.tabulate(sizes, element, {{products, l.loops(std::ssize(sizes))}, sums},
                    [&](Terms e) { return e[0] - point * e[1]; });
}

static Tensor addBias(Lowering &l, const Tensor &sums) {
  Type element = l.getResultElement();
  return l.elementwise({sums, l.input(2)}, element, [&](Terms e) {
    return (e[0] + e[1].to(sums.getElementType())).to(element);
  });
}

static Tensor lowerMatmul(Lowering &l, tosa::MatMulOp op) {
  Tensor x = l.input(0);
  Tensor w = l.input(1);
  SmallVector<AffineExpr> d = l.loops(4);
  Tensor sums = contract(l, {x, {d[0], d[1], d[3]}}, op.getAZp(), {w, {d[0], d[3], d[2]}},
                         op.getBZp(), {x.sizes[0], x.sizes[1], w.sizes[2]});
  return l.convertElements(sums, l.getResultElement());
}

template <typename Op>
static Windows slideKernel(Lowering &l, Op op, ArrayRef<Index> kernel, int64_t firstInnerLoop) {
  Tensor x = l.input(0);
  Term padding = x.isFloat() ? l.constant(x.getElementType(), 0) : l.scalar(op.getInputZp());
  return slideWindows(l, x, kernel, op.getPad(), op.getStride(), op.getDilation(), padding,
                      firstInnerLoop);
}

/// The loops are the result's dimensions, then the kernel's, then the input's channels.
template <typename Op>
static Tensor lowerConvolution(Lowering &l, Op op) {
  Tensor w = l.input(1);
  int64_t rank = w.getRank();
  SmallVector<AffineExpr> d = l.loops(2 * rank - 1);
  auto [x, sizes] = slideKernel(l, op, ArrayRef(w.sizes).slice(1, rank - 2), rank);
  x.indices.push_back(d.back());
  sizes.push_back(w.sizes[0]);
  return addBias(l,
                 contract(l, x, op.getInputZp(), {w, llvm::to_vector(ArrayRef(d).take_back(rank))},
                          op.getWeightZp(), sizes));
}

static Tensor lowerDepthwise(Lowering &l, tosa::DepthwiseConv2DOp op) {
  Tensor w = l.input(1);
  if (w.sizes[3].is(1))
    w = l.reshape(w, {w.sizes[0], w.sizes[1], w.sizes[2]});
  int64_t outer = w.getRank() + 1;
  auto [x, sizes] = slideKernel(l, op, ArrayRef(w.sizes).take_front(2), outer);
  x.indices.push_back(l.loop(3));
  Access weights = {w, {l.loop(outer), l.loop(outer + 1)}};
  llvm::append_range(weights.indices, llvm::drop_begin(l.loops(outer), 3));
  llvm::append_range(sizes, llvm::drop_begin(w.sizes, 2));
  Tensor sums = contract(l, x, op.getInputZp(), weights, op.getWeightZp(), sizes);
  return addBias(
      l, l.reshape(sums, {sizes[0], sizes[1], sizes[2], product(ArrayRef(sizes).drop_front(3))}));
}

/// One matmul gives what each input pixel adds under each tap, and then each output pixel sums the
/// shares that land on it. A convolution over a dilated input would mostly multiply zeros.
static Tensor lowerTransposed(Lowering &l, tosa::TransposeConv2DOp op) {
  Tensor x = l.input(0);
  Tensor w = l.input(1);
  SmallVector<AffineExpr> d = l.loops(7);
  Tensor shares = contract(
      l, {x, {d[0], d[1], d[2], d[6]}}, op.getInputZp(), {w, {d[5], d[3], d[4], d[6]}},
      op.getWeightZp(), {x.sizes[0], x.sizes[1], x.sizes[2], w.sizes[1], w.sizes[2], w.sizes[0]});
  ArrayRef<int64_t> pad = op.getOutPad();
  ArrayRef<int64_t> strides = op.getStride();
  Sizes sizes = {x.sizes[0], 0, 0, w.sizes[0]};
  Sizes taps;
  for (int64_t i : {0, 1}) {
    Index kernel = w.sizes[i + 1];
    sizes[i + 1] = (x.sizes[i + 1] - 1) * strides[i] + kernel + pad[2 * i] + pad[2 * i + 1];
    l.require(sizes[i + 1] > 0, "a size of the result comes to {}", sizes[i + 1]);
    taps.push_back(ceilDiv(kernel, strides[i]));
  }
  Type element = shares.getElementType();
  Access overlap = {l.empty(taps, element), {d[4], d[5]}};
  Access sums = {l.filled(sizes, l.constant(element, 0)), l.loops(4)};
  return addBias(l, l.generic(overlap, sums, [&](Terms e) {
    Sizes share = {l.position(0), 0, 0, 0, 0, l.position(3)};
    Condition exists = true;
    for (int64_t i : {0, 1}) {
      Index reach = l.position(i + 1) - pad[2 * i];
      Index pixel = max(reach, 0) / strides[i] - l.position(i + 4);
      Index tap = reach - pixel * strides[i];
      share[i + 1] = clamp(pixel, 0, x.sizes[i + 1] - 1);
      share[i + 3] = clamp(tap, 0, w.sizes[i + 1] - 1);
      exists = exists & equal(share[i + 1], pixel) & equal(share[i + 3], tap);
    }
    return e[1] + select({l.b, exists.get(l.b)}, l.at(shares, share), 0);
  }));
}

namespace {
/// A real tensor has no `imaginary.value`.
struct Complex {
  Tensor real;
  Tensor imaginary;
};
} // namespace

/// The first `count` terms of the Fourier transform along `axis`, as products with its matrix.
static Complex transform(Lowering &l, const Complex &x, int64_t axis, Index count, bool isInverse) {
  Type element = x.real.getElementType();
  Index length = x.real.sizes[axis];
  auto getMatrix = [&](Term (*function)(Term), double sign) {
    return l.tabulate({length, count}, element, {}, [&](Terms) {
      Index steps = l.position(0) * l.position(1) % length;
      Term turns = l.term(steps).toFloat(64) / l.term(length).toFloat(64);
      return function(turns * (2 * std::numbers::pi * sign)).to(element);
    });
  };
  SmallVector<AffineExpr> indices = l.loops(3);
  indices[axis] = l.loop(3);
  auto add = [&](const Tensor &sum, const Tensor &part, const Tensor &matrix) {
    return accumulate(l, {part, indices}, {matrix, {l.loop(3), l.loop(axis)}}, sum);
  };
  Sizes sizes = x.real.sizes;
  sizes[axis] = count;
  double sign = isInverse ? 1 : -1;
  Tensor cosines = getMatrix(apply<math::CosOp>, 1);
  Complex y = {
      add(l.filled(sizes, l.constant(element, 0)), x.real, cosines),
      add(l.filled(sizes, l.constant(element, 0)), x.real, getMatrix(apply<math::SinOp>, sign))};
  if (!x.imaginary.value)
    return y;
  return {add(y.real, x.imaginary, getMatrix(apply<math::SinOp>, -sign)),
          add(y.imaginary, x.imaginary, cosines)};
}

static Results lowerFourier(Lowering &l, bool isInverse) {
  Type element = l.getResultElement();
  auto read = [&](unsigned i) { return l.convertElements(l.input(i), getAccumulator(element)); };
  bool isReal = l.op->getNumOperands() == 1;
  Complex x = {read(0), isReal ? Tensor() : read(1)};
  Index width = x.real.sizes[2];
  x = transform(l, x, 2, isReal ? width / 2 + 1 : width, isInverse);
  x = transform(l, x, 1, x.real.sizes[1], isInverse);
  return {l.convertElements(x.real, element), l.convertElements(x.imaginary, element)};
}

static Tensor lowerBlockScaledMatmul(Lowering &l) {
  Type element = getAccumulator(l.getResultElement());
  Tensor x = scaleBlocks(l, l.input(0), l.input(1), element);
  Tensor w = scaleBlocks(l, l.input(2), l.input(3), element);
  SmallVector<AffineExpr> d = l.loops(4);
  AffineExpr batch = w.sizes[0].is(1) ? l.b.getAffineConstantExpr(0) : d[0];
  Tensor start = l.filled({x.sizes[0], x.sizes[1], w.sizes[1]}, l.constant(element, 0));
  return l.convertElements(accumulate(l, {x, {d[0], d[1], d[3]}}, {w, {batch, d[2], d[3]}}, start),
                           l.getResultElement());
}

Results lowerContraction(Lowering &l) {
  return TypeSwitch<Operation *, Results>(l.op)
      .Case([&](tosa::MatMulOp op) { return Results{lowerMatmul(l, op)}; })
      .Case([&](tosa::MatmulTBlockScaledOp) { return Results{lowerBlockScaledMatmul(l)}; })
      .Case<tosa::Conv2DOp, tosa::Conv3DOp>(
          [&](auto op) { return Results{lowerConvolution(l, op)}; })
      .Case([&](tosa::DepthwiseConv2DOp op) { return Results{lowerDepthwise(l, op)}; })
      .Case([&](tosa::TransposeConv2DOp op) { return Results{lowerTransposed(l, op)}; })
      .Case([&](tosa::FFT2dOp op) { return lowerFourier(l, op.getInverse()); })
      .Case([&](tosa::RFFT2dOp) { return lowerFourier(l, false); })
      .Default(Results());
}

} // namespace stepwell::from_tosa
