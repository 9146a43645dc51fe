// Matmuls, in floats, in integers and with quantised weights.

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

Tensor Importer::contract(const Access &x, const Access &y, const Sizes &sizes) {
  expect(x.tensor.isFloat() == y.tensor.isFloat(), "its inputs' element types differ");
  Type element = getAccumulator(x.tensor.getElementType());
  if (element.getIntOrFloatBitWidth() < 32)
    element = b.getI32Type();
  return generic({x, y}, {filled(sizes, constant(element, 0)), loops(std::ssize(sizes))},
                 [&](Terms e) {
                   Term lhs = e[0].to(element, x.tensor.isUnsigned);
                   return e[2] + lhs * e[1].to(element, y.tensor.isUnsigned);
                 });
}

Tensor Importer::matmul(Tensor x, Tensor y) {
  expect(x.getRank() > 0 && y.getRank() > 0, "it cannot multiply scalars");
  bool hasRows = x.getRank() > 1;
  bool hasColumns = y.getRank() > 1;
  Index depth = x.sizes.back();
  checkEqual(depth, y.sizes.end()[hasColumns ? -2 : -1], "the inner sizes");

  // The batches broadcast, so each is lined up with a stand-in for the other's.
  auto getBatches = [](const Tensor &t) {
    return Sizes(ArrayRef(t.sizes).drop_back(std::min<size_t>(t.getRank(), 2)));
  };
  auto lineUp = [&](const Tensor &own, Sizes others) {
    others.append(std::min<size_t>(own.getRank(), 2), 1);
    return broadcast({own, empty(others, own.getElementType())});
  };
  Sizes xBatches = getBatches(x);
  Sizes yBatches = getBatches(y);
  Broadcast left = lineUp(x, yBatches);
  Broadcast right = lineUp(y, xBatches);
  auto batches = static_cast<int64_t>(std::max(xBatches.size(), yBatches.size()));
  Sizes sizes(ArrayRef(left.sizes).take_front(batches));
  if (hasRows)
    sizes.push_back(x.sizes.end()[-2]);
  if (hasColumns)
    sizes.push_back(y.sizes.back());

  AffineExpr k = loop(std::ssize(sizes));
  Access &lhs = left.accesses.front();
  Access &rhs = right.accesses.front();
  lhs.indices.back() = k;
  rhs.indices.back() = hasColumns ? loop(std::ssize(sizes) - 1) : k;
  if (hasColumns)
    rhs.indices.end()[-2] = k;
  return contract(lhs, rhs, sizes);
}

static Tensor swapLastTwo(Importer &l, const Tensor &x, bool does) {
  if (!does || x.getRank() < 2)
    return x;
  Numbers order = llvm::to_vector(llvm::seq(x.getRank()));
  std::swap(order.back(), order.end()[-2]);
  return l.transpose(x, order);
}

static Tensor lowerGemm(Importer &l) {
  Type element = l.input(0).getElementType();
  Tensors terms = {l.matmul(swapLastTwo(l, l.input(0), l.getInteger("transA", 0) != 0),
                            swapLastTwo(l, l.input(1), l.getInteger("transB", 0) != 0))};
  double alpha = l.getFloat("alpha", 1);
  double beta = l.getFloat("beta", 1);
  if (l.has(2) && l.input(2).value && beta != 0)
    terms.push_back(l.input(2));
  if (terms.size() == 1 && alpha == 1)
    return l.to(terms[0], element);
  bool isExact = !terms[0].isFloat() && alpha == std::round(alpha) && beta == std::round(beta);
  Type wide = terms[0].isFloat() || isExact ? terms[0].getElementType() : l.b.getF64Type();
  return l.map(terms, element, [&](Terms e) {
    auto scale = [&](Term x, double factor) {
      return factor == 1 ? x.to(wide) : x.to(wide) * factor;
    };
    return (e.size() > 1 ? scale(e[0], alpha) + scale(e[1], beta) : scale(e[0], alpha)).to(element);
  });
}

static Tensor multiplyIntegers(Importer &l, size_t x, size_t xZero, size_t y, size_t yZero) {
  return l.matmul(subtractZeroPoint(l, l.input(x), xZero, -2),
                  subtractZeroPoint(l, l.input(y), yZero, -1));
}

static Tensor lowerQLinearMatMul(Importer &l) {
  Tensor sums = multiplyIntegers(l, 0, 2, 3, 5);
  Tensor zero = l.input(7);
  Tensor left = l.input(1).getRank() > 1 ? l.input(1) : l.alongAxis(l.input(1), -2, sums.getRank());
  auto squeezed = [&](size_t i) {
    return l.input(i).getRank() > 1 ? l.input(i) : l.alongAxis(l.input(i), -1, sums.getRank());
  };
  return l.map({sums, left, squeezed(4), squeezed(6), squeezed(7)}, zero.getElementType(),
               [&](Terms e) {
                 Term factor = e[1].toFloat(32) * e[2].toFloat(32) / e[3].toFloat(32);
                 return quantize(e[0].toFloat(32) * factor, e[4], zero.isUnsigned);
               });
}

/// Cuts each row into blocks, and rounds each to 8 bits under a scale of its own, as ONNX Runtime
/// does.
static Tensor roundToBytes(Importer &l, const Tensor &x, int64_t block) {
  Type wide = getAccumulator(x.getElementType());
  Type byte = l.b.getI8Type();
  Sizes before(x.getRank(), 0), after = before, sizes = x.sizes;
  after.back() = roundUp(sizes.back(), block) - sizes.back();
  sizes.back() = ceilDiv(sizes.back(), block);
  sizes.push_back(block);
  Tensor blocks = l.view(l.pad(l.to(x, wide), before, after, l.constant(wide, 0)), sizes);
  Tensor largest = l.reduce(blocks, x.getRank(), l.constant(wide, 0),
                            [](Terms e) { return maximum(e[0], abs(e[1])); });
  Tensor bytes = l.map({blocks, largest}, byte, [&](Terms e) {
    return quantize(e[0] * select(e[1] > 0, INT8_MAX / e[1], 0), l.constant(byte, 0), false);
  });
  Tensor scales = l.map(largest, wide, [](Terms e) { return e[0] / INT8_MAX; });
  return l.map({bytes, scales}, wide, [&](Terms e) { return e[0].to(wide) * e[1]; });
}

/// The weights are [N, blocks, bytes], with a scale and a zero point for each block.
static Tensor lowerMatMulNBits(Importer &l) {
  Tensor x = l.input(0);
  int64_t depth = l.getInteger("K"), columns = l.getInteger("N");
  int64_t bits = l.getInteger("bits", 4), block = l.getInteger("block_size");
  l.expect(llvm::is_contained({2, 4, 8}, bits) && block > 0 && block % 8 == 0 && depth > 0 &&
               columns > 0,
           "it needs 2, 4 or 8 bits, and blocks of whole bytes");
  l.expect(x.isFloat() && x.getRank() > 0 && l.input(1).getElementType().isInteger(8),
           "it needs floats, and weights in bytes");
  Index blocks = ceilDiv(depth, block);
  auto unpack = [&](const Tensor &bytes, const Sizes &sizes) -> Tensor {
    Tensor flat = l.view(bytes, {product(sizes) * bits / 8});
    Type type = l.getType(sizes, l.b.getIntegerType(bits));
    return {sw::BitcastOp::create(l.b, type, flat.value, ValueRange()), sizes, true};
  };
  Tensors parts = {unpack(l.input(1), {columns, blocks, block}),
                   l.view(l.input(2), {columns, blocks, 1})};
  if (l.has(3)) {
    Tensor zeros = l.input(3);
    if (!zeros.isFloat())
      zeros = l.sliceAlong(unpack(zeros, {columns, roundUp(blocks, 8 / bits)}), 1, 0, blocks);
    parts.push_back(l.view(zeros, {columns, blocks, 1}));
  }
  Type wide = getAccumulator(x.getElementType());
  Tensor weights = l.map(parts, wide, [&](Terms e) {
    Term zero = e.size() > 2 ? e[2].to(wide, true) : Term(1 << (bits - 1));
    return (e[0].to(wide, true) - zero) * e[1].to(wide);
  });
  auto multiplyBytes = [&] {
    Sizes sizes = x.sizes;
    sizes.back() = depth;
    Tensor rows = roundToBytes(l, l.withSizes(x, sizes, "its input and its weights"), block);
    sizes.back() = columns;
    SmallVector<AffineExpr> loops = l.loops(x.getRank() + 2), own = loops;
    own.erase(own.begin() + x.getRank() - 1);
    return l.contract({rows, own}, {weights, llvm::to_vector(ArrayRef(loops).take_back(3))}, sizes);
  };
  auto multiplyFloats = [&] {
    Tensor flat = l.sliceAlong(l.view(weights, {columns, blocks * block}), 1, 0, depth);
    return l.matmul(x, swapLastTwo(l, flat, true));
  };
  // The levels below let the rows be narrower floats, which gains nothing.
  constexpr int64_t kLevelOfBytes = 4;
  Tensor y = l.getInteger("accuracy_level", 0) == kLevelOfBytes && bits >= 4 ? multiplyBytes()
                                                                             : multiplyFloats();
  if (l.has(5))
    y = l.mapWide({y, l.input(5)}, [](Terms e) { return e[0] + e[1]; });
  return l.to(y, x.getElementType());
}

/// Dimensions that an ellipsis stands for get labels of their own, counted from its end.
static std::string expandEllipsis(Importer &l, StringRef labels, int64_t rank) {
  auto [before, after] = labels.split("...");
  int64_t hidden = rank - std::ssize(before) - std::ssize(after);
  l.expect(hidden >= 0 && hidden < '0' && (hidden == 0 || labels.contains("...")) &&
               llvm::all_of(before, llvm::isAlpha) && llvm::all_of(after, llvm::isAlpha),
           "'" + labels + "' does not fit a tensor of rank " + Twine(rank));
  std::string expanded = before.str();
  for (; hidden > 0; --hidden)
    expanded += static_cast<char>(hidden);
  return expanded + after.str();
}

static Tensor lowerEinsum(Importer &l) {
  std::string equation = l.getString("equation");
  std::erase(equation, ' ');
  Tensors inputs = l.allInputs();
  auto [left, right] = StringRef(equation).split("->");
  std::vector<std::string> labels;
  for (StringRef each : llvm::split(left, ',')) {
    l.expect(labels.size() < inputs.size(), "its equation has too many operands");
    labels.push_back(expandEllipsis(l, each, inputs[labels.size()].getRank()));
  }
  l.expect(labels.size() == inputs.size(), "its equation has too few operands");

  std::map<char, Index> sizes;
  for (auto [x, own] : llvm::zip_equal(inputs, labels))
    for (auto [size, label] : llvm::zip_equal(x.sizes, own))
      if (Index &known = sizes.try_emplace(label, size).first->second; known.is(1))
        known = size;
  std::string all = llvm::join(labels, "");
  int64_t hidden =
      llvm::count_if(sizes, [](const auto &entry) { return !llvm::isAlpha(entry.first); });
  std::string wanted = right.str();
  if (!StringRef(equation).contains("->")) {
    wanted = "...";
    for (char label : llvm::make_first_range(sizes))
      wanted.append(llvm::isAlpha(label) && llvm::count(all, label) == 1, label);
  }
  wanted = expandEllipsis(
      l, wanted, std::ssize(wanted) + (StringRef(wanted).contains("...") ? hidden - 3 : 0));
  for (char label : wanted)
    l.expect(sizes.contains(label) && llvm::count(wanted, label) == 1,
             "its result's labels are wrong");

  // From the left, each step keeps the labels that are still needed.
  Tensor result = inputs[0];
  std::string held = labels[0];
  for (size_t next = std::min<size_t>(1, inputs.size() - 1); next < inputs.size(); ++next) {
    std::string later = wanted + llvm::join(ArrayRef(labels).drop_front(next + 1), "");
    llvm::SetVector<char> order;
    for (char label : later)
      if (StringRef(held + labels[next]).contains(label))
        order.insert(label);
    std::string kept(order.begin(), order.end());
    auto access = [&](const Tensor &x, StringRef own) {
      Access read = {x};
      for (auto [size, label] : llvm::zip_equal(x.sizes, own)) {
        bool repeats = size.is(1) && !sizes[label].is(1);
        if (!repeats)
          order.insert(label);
        read.indices.push_back(repeats ? l.b.getAffineConstantExpr(0)
                                       : l.loop(llvm::find(order, label) - order.begin()));
      }
      return read;
    };
    Sizes shape = llvm::map_to_vector(kept, [&](char label) { return sizes[label]; });
    Access lhs = access(result, held);
    if (next > 0) {
      result = l.contract(lhs, access(inputs[next], labels[next]), shape);
    } else {
      Type wide = getAccumulator(result.getElementType());
      result = l.generic(lhs, {l.filled(shape, l.constant(wide, 0)), l.loops(std::ssize(shape))},
                         [&](Terms e) { return e[1] + e[0].to(wide); });
    }
    held = kept;
  }
  return l.to(result, inputs[0].getElementType());
}

static Tensor lowerGroupedMatMul(Importer &l) {
  Tensor x = l.input(0, 2);
  Tensor weights = swapLastTwo(l, l.input(1, 3), l.getInteger("transB", 0) != 0);
  Tensor groups = l.input(2, 2);
  auto pick = [&](const Tensor &table) {
    Sizes sizes = groups.sizes;
    llvm::append_range(sizes, llvm::drop_begin(table.sizes));
    return l.tabulate(sizes, table.getElementType(), {{groups, l.loops(2)}}, [&](Terms e) {
      Sizes at = l.positions(std::ssize(sizes));
      at.erase(at.begin());
      at[0] = l.index(e[0]);
      return l.at(table, at);
    });
  };
  SmallVector<AffineExpr> d = l.loops(4);
  Tensor y = l.contract({x, {d[0], d[3]}}, {pick(weights), {d[0], d[1], d[3], d[2]}},
                        {x.sizes[0], groups.sizes[1], weights.sizes[2]});
  if (l.has(3))
    y = l.map({y, l.to(pick(l.input(3, 2)), y.getElementType())}, y.getElementType(),
              [](Terms e) { return e[0] + e[1]; });
  return l.to(y, x.getElementType());
}

void addContractionRules(Rules &rules) {
  rules.add("MatMul", [](Importer &l) {
    return l.to(l.matmul(l.input(0), l.input(1)), l.input(0).getElementType());
  });
  rules.add("Gemm", lowerGemm);
  rules.add("com.microsoft.FusedMatMul", [](Importer &l) {
    l.expect(l.getInteger("transBatchA", 0) == 0 && l.getInteger("transBatchB", 0) == 0,
             "transposed batches are not supported");
    return lowerGemm(l);
  });
  rules.add("MatMulInteger", [](Importer &l) { return multiplyIntegers(l, 0, 2, 1, 3); });
  rules.add("QLinearMatMul", lowerQLinearMatMul, /*signFrom=*/7);
  rules.add("com.microsoft.MatMulNBits", lowerMatMulNBits);
  rules.add("Einsum", lowerEinsum);
  rules.add("GroupedMatMul", lowerGroupedMatMul);
}

} // namespace stepwell::from_onnx
