// TOSA's ops that move elements, and the arithmetic on shapes that steers them.

#include "compiler/Input/Tosa/Lowering.h"

#include "compiler/Input/Build.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell::from_tosa {

static Tensor lowerConstant(Lowering &l, tosa::ConstOp op) {
  ElementsAttr values = op.getValues();
  ShapedType type = values.getShapedType().clone(l.getResultElement());
  if (auto dense = dyn_cast<DenseElementsAttr>(values))
    values = dense.bitcast(type.getElementType());
  else if (auto resource = dyn_cast<DenseResourceElementsAttr>(values))
    values = DenseResourceElementsAttr::get(type, resource.getRawHandle());
  return l.read(arith::ConstantOp::create(l.b, values));
}

static Tensor lowerConcat(Lowering &l, tosa::ConcatOp op) {
  int64_t axis = op.getAxis();
  Sizes sizes = l.input(0).sizes;
  Index total = 0;
  Values parts;
  for (Value operand : op.getOperands()) {
    Tensor part = l.read(operand);
    parts.push_back(part.value);
    total = total + part.sizes[axis];
    for (auto [size, own] : llvm::zip_equal(sizes, part.sizes))
      size = own.known() ? own : size;
  }
  sizes[axis] = total;
  return {tensor::ConcatOp::create(l.b, l.getType(sizes, l.getResultElement()), axis, parts),
          sizes};
}

static Tensor lowerPad(Lowering &l, tosa::PadOp op) {
  Sizes sides[2];
  for (auto [i, amount] : llvm::enumerate(l.shapes.at(op.getPadding())))
    sides[i % 2].push_back(amount);
  return l.pad(l.input(0), sides[0], sides[1], l.scalar(op.getPadConst()));
}

static Tensor lowerReshape(Lowering &l, tosa::ReshapeOp op) {
  Tensor x = l.input(0);
  Sizes sizes = l.shapes.at(op.getShape());
  if (auto *open = llvm::find_if(sizes, [](Index size) { return size.is(-1); });
      open != sizes.end()) {
    // Cancelling the static sizes first lets a dynamic batch come through as itself.
    auto multiply = [](ArrayRef<Index> factors, bool known) {
      return product(llvm::filter_to_vector(
          factors, [&](Index factor) { return factor.known().has_value() == known; }));
    };
    *open = 1;
    int64_t have = *multiply(x.sizes, true).known();
    int64_t used = std::max<int64_t>(*multiply(sizes, true).known(), 1);
    int64_t common = std::gcd(have, used);
    *open = multiply(x.sizes, false) * (have / common) /
            (max(multiply(sizes, false), 1) * (used / common));
  }
  for (Index size : sizes)
    l.require(size >= 0, "a size cannot be negative, but one is {}", size);
  Index before = product(x.sizes);
  Index after = product(sizes);
  l.require(equal(before, after), "the input has {} elements, but the shape holds {}",
            {before, after});
  return l.reshape(x, sizes);
}

static Tensor lowerReverse(Lowering &l, tosa::ReverseOp op) {
  Tensor x = l.input(0);
  Sizes offsets(x.getRank(), 0);
  Sizes strides(x.getRank(), 1);
  offsets[op.getAxis()] = max(x.sizes[op.getAxis()] - 1, 0);
  strides[op.getAxis()] = -1;
  return l.slice(x, offsets, x.sizes, strides);
}

static Tensor lowerSlice(Lowering &l, tosa::SliceOp op) {
  Tensor x = l.input(0);
  Sizes offsets = l.shapes.at(op.getStart());
  Sizes sizes = l.shapes.at(op.getSize());
  for (auto [offset, size, whole] : llvm::zip_equal(offsets, sizes, x.sizes)) {
    if (size.is(-1))
      size = whole - offset;
    l.require((offset >= 0) & (size >= 0) & (size <= whole - offset),
              "{} elements from offset {} are not inside a size of {}", {size, offset, whole});
  }
  return l.slice(x, offsets, sizes, Sizes(x.getRank(), 1));
}

static Tensor copy(Lowering &l, const Access &x, const Sizes &sizes) {
  return l.tabulate(sizes, x.tensor.getElementType(), x, [](Terms e) { return e[0]; });
}

static Tensor lowerTile(Lowering &l, tosa::TileOp op) {
  Access x = {l.input(0)};
  Sizes repeated;
  Sizes sizes;
  SmallVector<ReassociationIndices> groups;
  for (auto [count, size] : llvm::zip_equal(l.shapes.at(op.getMultiples()), x.tensor.sizes)) {
    l.require(count >= 0, "a multiple cannot be negative, but one is {}", count);
    groups.emplace_back();
    for (Index part : count.is(1) ? Sizes{size} : Sizes{count, size}) {
      groups.back().push_back(std::ssize(repeated));
      repeated.push_back(part);
    }
    x.indices.push_back(l.loop(groups.back().back()));
    sizes.push_back(count * size);
  }
  if (repeated.size() == sizes.size())
    return x.tensor;
  return {tensor::CollapseShapeOp::create(l.b, copy(l, x, repeated).value, groups), sizes};
}

static Tensor lowerTranspose(Lowering &l, tosa::TransposeOp op) {
  Access x = {l.input(0)};
  x.indices.resize(x.tensor.getRank());
  Sizes sizes;
  for (auto [i, source] : llvm::enumerate(op.getPerms())) {
    x.indices[source] = l.loop(i);
    sizes.push_back(x.tensor.sizes[source]);
  }
  return copy(l, x, sizes);
}

static Tensor lowerGather(Lowering &l) {
  Tensor values = l.input(0);
  Tensor rows = l.input(1);
  return l.tabulate({values.sizes[0], rows.sizes[1], values.sizes[2]}, values.getElementType(),
                    {{rows, l.loops(2)}}, [&](Terms e) {
                      return l.at(values, {l.position(0), l.index(e[0]), l.position(2)});
                    });
}

/// A row at a time, in place. Where an index repeats, the last row stays.
static Tensor lowerScatter(Lowering &l) {
  Tensor values = l.input(0);
  Tensor rows = l.input(1);
  Tensor updates = l.input(2);
  for (auto [x, y] : {std::pair(values.sizes[0], rows.sizes[0]),
                      {rows.sizes[0], updates.sizes[0]},
                      {rows.sizes[1], updates.sizes[1]},
                      {values.sizes[2], updates.sizes[2]}})
    l.require(equal(x, y), "sizes disagree: {} and {}", {x, y});
  Sizes row = {1, 1, updates.sizes[2]};
  Sizes strides(3, 1);
  auto writeRow = [&](Index flat, ValueRange sofar) -> Values {
    Sizes from = delinearize(flat, rows.sizes);
    Index to = l.index(l.at(rows, from));
    l.require((to >= 0) & (to < values.sizes[1]), "index {} is outside the {} rows",
              {to, values.sizes[1]});
    Tensor update = l.slice(updates, {from[0], from[1], 0}, row, strides);
    return {tensor::InsertSliceOp::create(l.b, update.value, sofar[0],
                                          build::mixed(l.b, {from[0], to, 0}),
                                          build::mixed(l.b, row), build::mixed(l.b, strides))};
  };
  return {emitFor(l.b, 0, product(rows.sizes), 1, values.value, writeRow)[0], values.sizes};
}

static Tensor lowerResize(Lowering &l, tosa::ResizeOp op) {
  Tensor x = l.input(0);
  Sizes scale = l.shapes.at(op.getScale());
  Sizes offset = l.shapes.at(op.getOffset());
  Sizes border = l.shapes.at(op.getBorder());
  Sizes sizes = x.sizes;
  for (int64_t i : {0, 1}) {
    Index up = scale[2 * i];
    Index down = scale[2 * i + 1];
    Index span = (x.sizes[i + 1] - 1) * up - offset[i] + border[i];
    l.require((min(up, down) > 0) & (offset[i] + up >= 0) & (span >= 0),
              "a scale of {} / {} with offset {} and border {} does not fit a size of {}",
              {up, down, offset[i], border[i], x.sizes[i + 1]});
    if (l.hasFailed)
      return x;
    sizes[i + 1] = span / down + 1;
  }

  Type element = l.getResultElement();
  Type wide = getAccumulator(element);
  return l.tabulate(sizes, element, {}, [&](Terms) {
    // The pixel before each coordinate, and how far past it that lies, in units of 1 / up.
    Index before[2];
    Index past[2];
    for (int64_t i : {0, 1}) {
      Index up = scale[2 * i];
      Index ahead = l.position(i + 1) * scale[2 * i + 1] + (offset[i] + up);
      before[i] = ahead / up - 1;
      past[i] = ahead % up;
    }
    auto read = [&](Index down, Index right) {
      return l.at(x, {l.position(0), clamp(before[0] + down, 0, x.sizes[1] - 1),
                      clamp(before[1] + right, 0, x.sizes[2] - 1), l.position(3)});
    };
    if (op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR) {
      auto round = [&](int64_t i) { return select(past[i] * 2 >= scale[2 * i], 1, 0); };
      return read(round(0), round(1)).to(element, x.isUnsigned);
    }
    // Integers are left scaled by both numerators.
    auto mix = [&](int64_t i, Term first, Term second) {
      Term unit = l.term(scale[2 * i]).to(wide);
      Term weight = l.term(past[i]).to(wide);
      if (x.isFloat())
        std::tie(unit, weight) = std::pair(Term(1), weight / unit);
      return first.to(wide, x.isUnsigned) * (unit - weight) +
             second.to(wide, x.isUnsigned) * weight;
    };
    return mix(0, mix(1, read(0, 0), read(0, 1)), mix(1, read(1, 0), read(1, 1))).to(element);
  });
}

Results lowerMovement(Lowering &l) {
  return TypeSwitch<Operation *, Results>(l.op)
      .Case([&](tosa::IdentityOp) { return Results{l.input(0)}; })
      .Case([&](tosa::ConstOp op) { return Results{lowerConstant(l, op)}; })
      .Case([&](tosa::ConcatOp op) { return Results{lowerConcat(l, op)}; })
      .Case([&](tosa::PadOp op) { return Results{lowerPad(l, op)}; })
      .Case([&](tosa::ReshapeOp op) { return Results{lowerReshape(l, op)}; })
      .Case([&](tosa::ReverseOp op) { return Results{lowerReverse(l, op)}; })
      .Case([&](tosa::SliceOp op) { return Results{lowerSlice(l, op)}; })
      .Case([&](tosa::TileOp op) { return Results{lowerTile(l, op)}; })
      .Case([&](tosa::TransposeOp op) { return Results{lowerTranspose(l, op)}; })
      .Case([&](tosa::GatherOp) { return Results{lowerGather(l)}; })
      .Case([&](tosa::ScatterOp) { return Results{lowerScatter(l)}; })
      .Case([&](tosa::ResizeOp op) { return Results{lowerResize(l, op)}; })
      .Default(Results());
}

static Index floorLog2(Lowering &l, Index x) {
  if (x.known())
    return static_cast<int64_t>(llvm::bit_width(static_cast<uint64_t>(*x.known()))) - 1;
  return l.index(63 - apply<math::CountLeadingZerosOp>(l.term(x).toInteger(64)));
}

static Index computeSize(Lowering &l, Index x, Index y) {
  if (isa<tosa::DivCeilShapeOp, tosa::DivFloorShapeOp, tosa::ModShapeOp>(l.op))
    l.require((x >= 0) & (y > 0), "{} cannot be divided by {}", {x, y});
  if (isa<tosa::Log2CeilShapeOp, tosa::Log2FloorShapeOp>(l.op))
    l.require(x > 0, "{} has no logarithm", x);
  if (isa<tosa::Exp2ShapeOp>(l.op))
    l.require((x >= 0) & (x < 63), "2 to the power of {} is no size", x);
  if (l.hasFailed)
    return x;
  return TypeSwitch<Operation *, Index>(l.op)
      .Case([&](tosa::AddShapeOp) { return x + y; })
      .Case([&](tosa::SubShapeOp) { return x - y; })
      .Case([&](tosa::MulShapeOp) { return x * y; })
      .Case([&](tosa::DivCeilShapeOp) { return ceilDiv(x, y); })
      .Case([&](tosa::DivFloorShapeOp) { return x / y; })
      .Case([&](tosa::ModShapeOp) { return x % y; })
      .Case([&](tosa::MaxShapeOp) { return max(x, y); })
      .Case([&](tosa::MinShapeOp) { return min(x, y); })
      .Case([&](tosa::Log2FloorShapeOp) { return floorLog2(l, x); })
      .Case([&](tosa::Log2CeilShapeOp) { return floorLog2(l, x - 1) + 1; })
      .Case([&](tosa::Exp2ShapeOp) {
        return Index(l.b, l.b.createOrFold<arith::ShLIOp>(Index(1).get(l.b), x.get(l.b)));
      });
}

Sizes lowerShape(Lowering &l) {
  if (auto constant = dyn_cast<tosa::ConstShapeOp>(l.op))
    return Sizes(constant.getValues().getValues<int64_t>());
  if (auto dim = dyn_cast<tosa::DimOp>(l.op))
    return {l.input(0).sizes[dim.getAxis()]};
  Sizes sizes;
  if (isa<tosa::ConcatShapeOp>(l.op)) {
    for (Value part : l.op->getOperands())
      sizes.append(l.shapes.at(part));
  } else if (auto slice = dyn_cast<tosa::SliceShapeOp>(l.op)) {
    const Sizes &whole = l.shapes.at(slice.getInput());
    Index start(l.b, l.b.createOrFold<arith::IndexCastOp>(l.b.getIndexType(),
                                                          l.scalar(slice.getStart()).get()));
    int64_t count = cast<tosa::shapeType>(slice.getType()).getRank();
    l.require(start.known() && *start.known() >= 0 && *start.known() + count <= std::ssize(whole),
              "the start must be a constant inside the shape");
    if (!l.hasFailed)
      sizes.assign(ArrayRef(whole).slice(*start.known(), count));
  } else {
    for (auto [x, y] : llvm::zip_equal(l.shapes.at(l.op->getOperands().front()),
                                       l.shapes.at(l.op->getOperands().back())))
      sizes.push_back(computeSize(l, x, y));
  }
  return sizes;
}

} // namespace stepwell::from_tosa
