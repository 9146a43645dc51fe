// Brings TOSA from before 1.0 up to date, on IR that has not been verified:
//   tosa.reshape %x {new_shape = array<i64: 2, 3>}  ->  tosa.reshape %x, tosa.const_shape [2, 3]
// Zero points, shifts and shapes were attributes, ranks could differ in a broadcast, and a stride
// could leave part of the input over. What is wrong in any version is left to the verifier.

#include "compiler/Dialect/Index.h"
#include "compiler/Input/OldSpellings.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/Dialect/Tosa/Utils/QuantUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

using Integers = SmallVector<int64_t>;

/// In any of the kinds of attribute that have held a list.
static Integers getIntegers(Attribute list) {
  Integers values;
  if (auto array = dyn_cast_if_present<ArrayAttr>(list))
    for (Attribute element : array)
      values.push_back(getConstantIntValue(element).value_or(0));
  if (auto elements = dyn_cast_if_present<DenseIntElementsAttr>(list))
    for (const APInt &element : elements)
      values.push_back(element.getSExtValue());
  if (list)
    TypeSwitch<Attribute>(list).Case<DenseI8ArrayAttr, DenseI32ArrayAttr, DenseI64ArrayAttr>(
        [&](auto array) { llvm::append_range(values, array.asArrayRef()); });
  return values;
}

static Type getStorage(Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  auto quantized = dyn_cast<quant::QuantizedType>(element);
  return quantized ? tosa::getStorageElementTypeFromQuantized(quantized) : element;
}

/// Empty for what has no rank.
static ArrayRef<int64_t> getShape(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

static Value reshape(Emitter &b, Value x, ArrayRef<int64_t> shape, Type type = {}) {
  if (!type)
    type = RankedTensorType::get(shape, getElementTypeOrSelf(x));
  return tosa::ReshapeOp::create(b, type, x, tosa::getTosaConstShape(b, shape));
}

namespace {

/// Builds the op of today for one that `respell` marked.
class Upgrader {
public:
  explicit Upgrader(OldOp &old)
      : op(old.op), name(old.name.split('.').second), attributes(old.attributes),
        operands(op->getOperands()), types(op->getResultTypes()), b(op->getLoc(), op) {}

  FailureOr<Operation *> run() {
    upgradeAttributes();
    bool isFullyConnected = name == "fully_connected" && operands.size() == 3 &&
                            getShape(operands[1]).size() == 2 && types.size() == 1;
    if (isFullyConnected)
      becomeConvolution();
    if (!operands.empty() && types.size() == 1 && failed(upgradeOperands()))
      return failure();

    OperationName today(("tosa." + (name.ends_with("div") ? "intdiv" : name)).str(),
                        b.getContext());
    if (!today.isRegistered())
      return op->emitError() << "unknown op '" << today << "'";
    Operation *made = b.create(op->getLoc(), today.getIdentifier(), operands, types, attributes);
    Values results = made->getResults();
    if (isFullyConnected)
      results[0] = reshape(b, results[0], {ShapedType::kDynamic, getShape(operands[1])[0]},
                           op->getResult(0).getType());
    op->replaceAllUsesWith(results);
    op->erase();
    return made;
  }

private:
  template <typename Attr, typename Enum>
  void upgradeEnum(StringRef key) {
    if (auto word = dyn_cast_if_present<StringAttr>(attributes.get(key)))
      if (std::optional<Enum> value = tosa::symbolizeEnum<Enum>(word.getValue()))
        attributes.set(key, Attr::get(b.getContext(), *value));
  }

  void upgradeAttributes() {
    if (Attribute value = attributes.erase("value"))
      attributes.set("values", value);
    if (auto axis = dyn_cast_if_present<IntegerAttr>(attributes.get("axis")))
      attributes.set("axis", b.getI32IntegerAttr(axis.getValue().getSExtValue()));
    for (StringRef key : {"kernel", "stride", "pad", "dilation", "out_pad"})
      if (Attribute list = attributes.get(key))
        attributes.set(key, b.getDenseI64ArrayAttr(getIntegers(list)));
    if (auto twice = dyn_cast_if_present<BoolAttr>(attributes.erase("double_round"))) {
      // It only ever applied to multipliers of 32 bits.
      bool applies = twice.getValue() && attributes.get("scale32") != b.getBoolAttr(false);
      attributes.set("rounding_mode", b.getStringAttr(applies ? "DOUBLE_ROUND" : "SINGLE_ROUND"));
    }
    upgradeEnum<tosa::RoundingModeAttr, tosa::RoundingMode>("rounding_mode");
    upgradeEnum<tosa::BlockSizeAttr, tosa::BlockSize>("block_size");
    upgradeEnum<tosa::ResizeModeAttr, tosa::ResizeMode>("mode");
    upgradeEnum<tosa::NanPropagationModeAttr, tosa::NanPropagationMode>("nan_mode");

    auto set = [&](StringRef key, int64_t zero) { attributes.set(key, b.getI64IntegerAttr(zero)); };
    if (Attribute info = attributes.erase("quantization_info"))
      TypeSwitch<Attribute>(info)
          .Case([&](DictionaryAttr zeros) { attributes.append(zeros); })
          .Case([&](tosa::PadOpQuantizationAttr pad) { set("input_zp", pad.getInputZp()); })
          .Case([&](tosa::UnaryOpQuantizationAttr unary) {
            set("input_zp", unary.getInputZp());
            set("output_zp", unary.getOutputZp());
          })
          .Case([&](tosa::ConvOpQuantizationAttr conv) {
            set("input_zp", conv.getInputZp());
            set("weight_zp", conv.getWeightZp());
          })
          .Case([&](tosa::MatMulOpQuantizationAttr matmul) {
            set("a_zp", matmul.getAZp());
            set("b_zp", matmul.getBZp());
          });
    if (Attribute zero = attributes.erase("input1_zp"))
      attributes.set("input_zp", zero);
  }

  void becomeConvolution() {
    ArrayRef<int64_t> weights = getShape(operands[1]);
    int64_t rows = getShape(operands[0]).empty() ? ShapedType::kDynamic : getShape(operands[0])[0];
    name = "conv2d";
    operands[0] = reshape(b, operands[0], {rows, 1, 1, weights[1]});
    operands[1] = reshape(b, operands[1], {weights[0], 1, 1, weights[1]});
    types[0] = RankedTensorType::get({rows, 1, 1, weights[0]}, getElementTypeOrSelf(types[0]));
    attributes.set("pad", b.getDenseI64ArrayAttr({0, 0, 0, 0}));
    for (StringRef key : {"stride", "dilation"})
      attributes.set(key, b.getDenseI64ArrayAttr({1, 1}));
  }

  void addConstant(Type element, ArrayRef<int64_t> values) {
    auto elements = llvm::map_to_vector(values, [&](int64_t value) -> Attribute {
      if (isa<FloatType>(element))
        return b.getFloatAttr(element, value);
      return b.getIntegerAttr(element,
                              APInt(64, value).sextOrTrunc(element.getIntOrFloatBitWidth()));
    });
    auto type = RankedTensorType::get(std::ssize(values), element);
    operands.push_back(tosa::ConstOp::create(b, type, DenseElementsAttr::get(type, elements)));
  }

  void addScalar(StringRef key, Type element) {
    auto given = dyn_cast_if_present<IntegerAttr>(attributes.erase(key));
    addConstant(element, given ? given.getValue().getSExtValue() : 0);
  }

  void addShape(StringRef key) {
    if (Attribute list = attributes.erase(key))
      operands.push_back(tosa::getTosaConstShape(b, getIntegers(list)));
  }

  void setDefault(StringRef key, Attribute value) {
    if (!attributes.get(key))
      attributes.set(key, value);
  }

  void upgradeClamp(Type element) {
    for (std::string side : {"min", "max"}) {
      auto integer = dyn_cast_if_present<IntegerAttr>(attributes.erase(side + "_int"));
      auto real = dyn_cast_if_present<FloatAttr>(attributes.erase(side + "_fp"));
      if (real && isa<FloatType>(element))
        attributes.set(side + "_val", b.getFloatAttr(element, real.getValueAsDouble()));
      if (!integer || !isa<IntegerType>(element))
        continue;
      APInt limit = integer.getValue().sextOrTrunc(64);
      unsigned width = std::min(element.getIntOrFloatBitWidth(), 64U);
      limit = element.isUnsignedInteger()
                  ? llvm::APIntOps::smax(limit, APInt(64, 0)).truncUSat(width)
                  : limit.truncSSat(width);
      attributes.set(side + "_val", b.getIntegerAttr(element, limit));
    }
  }

  /// The result's size used to be given, and the padding at the far ends followed from it.
  void upgradeOutputPadding() {
    attributes.erase("out_shape");
    attributes.erase("dilation");
    Integers pad = getIntegers(attributes.get("out_pad"));
    Integers strides = getIntegers(attributes.get("stride"));
    if (pad.size() == 2)
      pad = {pad[0], 0, pad[1], 0};
    ArrayRef<int64_t> shapes[] = {getShape(operands[0]), getShape(operands[1]),
                                  getShape(op->getResult(0))};
    for (int64_t i : {0, 1})
      if (pad.size() == 4 && strides.size() == 2 && llvm::all_of(shapes, [&](auto shape) {
            return shape.size() == 4 && ShapedType::isStatic(shape[i + 1]);
          }))
        pad[2 * i + 1] =
            shapes[2][i + 1] - (shapes[0][i + 1] - 1) * strides[i] - shapes[1][i + 1] - pad[2 * i];
    attributes.set("out_pad", b.getDenseI64ArrayAttr(pad));
  }

  LogicalResult upgradeOperands() {
    Type input = getStorage(operands[0]);
    Type output = getStorage(op->getResult(0));
    if (!input.isIntOrFloat() || !output.isIntOrFloat())
      return success();
    size_t count = operands.size();
    bool isConvolution = name.contains("conv") && count == 3;
    if (isConvolution) {
      addScalar("input_zp", input);
      addScalar("weight_zp", getStorage(operands[1]));
    }
    if (isConvolution && name == "transpose_conv2d")
      upgradeOutputPadding();
    if (isConvolution || name == "avg_pool2d") {
      Type integers = isConvolution ? output : b.getI32Type();
      setDefault("acc_type", TypeAttr::get(isa<FloatType>(input) ? b.getF32Type() : integers));
    }
    if (name == "rescale" && count == 1) {
      addConstant(b.getIntegerType(attributes.get("scale32") == b.getBoolAttr(false) ? 16 : 32),
                  getIntegers(attributes.erase("multiplier")));
      addConstant(b.getI8Type(), getIntegers(attributes.erase("shift")));
      setDefault("input_unsigned", b.getBoolAttr(input.isUnsignedInteger()));
      setDefault("output_unsigned", b.getBoolAttr(output.isUnsignedInteger()));
    }
    if (count == 1 && (name == "avg_pool2d" || name == "negate" || name == "rescale")) {
      addScalar("input_zp", input);
      addScalar("output_zp", output);
    }
    if (name == "matmul" && count == 2) {
      addScalar("a_zp", input);
      addScalar("b_zp", getStorage(operands[1]));
    }
    if (name == "mul" && count == 2)
      addScalar("shift", b.getI8Type());
    if (name == "pad" && count == 2)
      addScalar("input_zp", input);
    if (name == "clamp")
      upgradeClamp(input);
    if (name == "transpose") {
      Attribute order = attributes.get("perms");
      if (count == 2 && !matchPattern(operands.pop_back_val(), m_Constant(&order)))
        return op->emitError("the permutation of a `tosa.transpose` must be a constant");
      attributes.set("perms",
                     b.getDenseI32ArrayAttr(llvm::to_vector_of<int32_t>(getIntegers(order))));
    }
    if (name == "resize" && attributes.get("output_size"))
      return op->emitError("a `tosa.resize` with `output_size` and `stride` is too old to read; "
                           "export the model again");
    for (StringRef key : {"new_shape", "multiples", "start", "size", "scale", "offset", "border"})
      addShape(key);
    return success();
  }

  Operation *op;
  StringRef name;
  NamedAttrList &attributes;
  Values operands;
  SmallVector<Type> types;
  Emitter b;
};

} // namespace

/// Gives the operands that are broadcast against each other one rank, by leading sizes of 1.
static void equalizeRanks(Emitter &b, MutableArrayRef<OpOperand> operands) {
  int64_t rank = 0;
  for (OpOperand &operand : operands)
    rank = std::max<int64_t>(rank, std::ssize(getShape(operand.get())));
  for (OpOperand &operand : operands) {
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    if (!type || type.getRank() == rank)
      continue;
    Integers shape(rank - type.getRank(), 1);
    llvm::append_range(shape, type.getShape());
    Value sizes = tosa::getTosaConstShape(b, shape);
    if (type.getNumDynamicDims() > 1) {
      Values parts = {tosa::getTosaConstShape(b, ArrayRef(shape).drop_back(type.getRank()))};
      for (int64_t i : llvm::seq(type.getRank()))
        parts.push_back(tosa::DimOp::create(b, tosa::shapeType::get(b.getContext(), 1),
                                            operand.get(), b.getI32IntegerAttr(i)));
      sizes = tosa::ConcatShapeOp::create(b, sizes.getType(), parts);
    }
    operand.set(tosa::ReshapeOp::create(b, type.clone(shape), operand.get(), sizes));
  }
}

/// Cuts off the padding, and then the input, that the last window does not reach.
static void dropLeftovers(Emitter &b, Operation *op) {
  Integers shape(getShape(op->getOperand(0)));
  Integers pad = getIntegers(op->getAttr("pad"));
  Integers strides = getIntegers(op->getAttr("stride"));
  Integers kernel = getIntegers(op->getAttr("kernel"));
  Integers dilations(kernel.size(), 1);
  if (kernel.empty() && op->getNumOperands() > 1 && getShape(op->getOperand(1)).size() > 2) {
    ArrayRef<int64_t> weights = getShape(op->getOperand(1));
    kernel.assign(weights.slice(isa<tosa::DepthwiseConv2DOp>(op) ? 0 : 1, weights.size() - 2));
    dilations = getIntegers(op->getAttr("dilation"));
  }
  if (!llvm::all_equal({2 * shape.size() - 4, pad.size(), 2 * strides.size(), 2 * kernel.size(),
                        2 * dilations.size()}))
    return;
  for (auto [i, size, stride, dilation] : llvm::enumerate(kernel, strides, dilations)) {
    if (ShapedType::isDynamic(shape[i + 1]) || size < 1 || stride < 1 || pad[2 * i + 1] < 0)
      continue;
    int64_t room = shape[i + 1] + pad[2 * i] + pad[2 * i + 1] - (size - 1) * dilation - 1;
    int64_t leftover = std::max<int64_t>(room, 0) % stride;
    int64_t ofPadding = std::min(leftover, pad[2 * i + 1]);
    pad[2 * i + 1] -= ofPadding;
    shape[i + 1] -= leftover - ofPadding;
  }
  op->setAttr("pad", b.getDenseI64ArrayAttr(pad));
  Value input = op->getOperand(0);
  if (ArrayRef(shape) == getShape(input))
    return;
  Value start = tosa::getTosaConstShape(b, Integers(shape.size(), 0));
  op->setOperand(0, tosa::SliceOp::create(b, cast<TensorType>(input.getType()).clone(shape), input,
                                          start, tosa::getTosaConstShape(b, shape)));
}

LogicalResult upgradeTosa(OldOp &old) {
  Operation *op = old.op;
  op->getContext()->loadDialect<tosa::TosaDialect>();
  if (op->hasAttr(kOldOpAttr))
    op = Upgrader(old).run().value_or(nullptr);
  if (!op)
    return failure();
  if (op->getNumOperands() == 0)
    return success();

  Emitter b(op->getLoc(), op);
  MutableArrayRef<OpOperand> operands = op->getOpOperands();
  if (isa<tosa::MulOp, tosa::PadOp>(op) && operands.size() == 3) {
    auto scalar = dyn_cast<RankedTensorType>(operands[2].get().getType());
    if (scalar && scalar.getRank() == 0)
      operands[2].set(reshape(b, operands[2].get(), 1));
  }
  if (isa<tosa::PadOp>(op) && operands.size() == 3 &&
      isa<TensorType>(operands[1].get().getType())) {
    DenseIntElementsAttr amounts;
    if (!matchPattern(operands[1].get(), m_Constant(&amounts)))
      return op->emitError("the padding of a `tosa.pad` must be a shape or a constant");
    operands[1].set(tosa::getTosaConstShape(b, getIntegers(amounts)));
  }
  if (isa<tosa::MulOp>(op))
    equalizeRanks(b, operands.take_front(2));
  else if (op->hasTrait<OpTrait::ResultsBroadcastableShape>() &&
           op->hasTrait<OpTrait::SameOperandsAndResultRank>())
    equalizeRanks(b, operands);
  if (op->hasAttr("pad") && op->hasAttr("stride"))
    dropLeftovers(b, op);
  return success();
}

} // namespace stepwell
