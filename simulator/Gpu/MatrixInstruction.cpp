#include "simulator/Gpu/MatrixInstruction.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Regex.h"

namespace stepwell::sim {

using Operand = MatrixInstruction::Operand;

//===--- Numbers ------------------------------------------------------------------------------===//

MatrixElement MatrixElement::of(Type type, bool isUnsigned) {
  if (!type.isIntOrFloat() || !llvm::isPowerOf2_32(type.getIntOrFloatBitWidth()) ||
      type.getIntOrFloatBitWidth() < 4 || type.getIntOrFloatBitWidth() > (type.isFloat() ? 64 : 16))
    unsupported("no matrix instruction multiplies " + formatType(type));
  return {Element::of(type), isUnsigned || type.isUnsignedInteger()};
}

MatrixElement MatrixElement::getTf32(MLIRContext *context) {
  return {.element = Element::of(Float32Type::get(context)), .droppedBits = 13};
}

double MatrixElement::decode(uint64_t bits) const {
  if (element.codec)
    return element.toDouble(bits >> droppedBits << droppedBits);
  return static_cast<double>(isUnsigned ? static_cast<int64_t>(bits) : element.toSigned(bits));
}

Product::Product(const Factor &a, const Factor &b) : a(a), b(b), values(a.lines * b.lines) {
  int64_t depth = std::ssize(a.values) / a.lines, columns = b.lines;
  for (int64_t row = 0; row < a.lines; ++row) {
    double *__restrict sums = &values[row * columns];
    for (int64_t k = 0; k < depth; ++k) {
      double x = a.values[k * a.lines + row];
      const double *y = &b.values[k * columns];
      for (int64_t column = 0; column < columns; ++column)
        sums[column] += x * y[column];
    }
  }
}

Cell Product::addTo(Cell sum, int64_t row, int64_t column, const Element &type,
                    bool saturates) const {
  if ((sum.undefined | a.isUndefined[row] | b.isUndefined[column]) != 0)
    return type.undefinedCell();
  double value = values[row * b.lines + column];
  if (type.codec)
    return {type.fromDouble(type.toDouble(sum.bits) + value)};
  int64_t total = type.toSigned(sum.bits) + static_cast<int64_t>(value);
  if (saturates)
    total = std::clamp(total, llvm::minIntN(type.bits), llvm::maxIntN(type.bits));
  return {total & type.mask()};
}

//===--- Names and shapes ---------------------------------------------------------------------===//

/// CDNA3 alone has the 8-bit floats without infinities or a negative zero.
static Type parseType(StringRef name, bool isCdna3, MLIRContext *context) {
  Builder b(context);
  return llvm::StringSwitch<Type>(name)
      .Case("f16", b.getF16Type())
      .Case("bf16", b.getBF16Type())
      .Cases({"f32", "tf32", "xf32"}, b.getF32Type())
      .Case("f64", b.getF64Type())
      .Cases({"i8", "iu8", "s8"}, b.getI8Type())
      .Cases({"i32", "s32"}, b.getI32Type())
      .Cases({"fp8", "e4m3"},
             isCdna3 ? Type(b.getType<Float8E4M3FNUZType>()) : b.getType<Float8E4M3FNType>())
      .Cases({"bf8", "e5m2"},
             isCdna3 ? Type(b.getType<Float8E5M2FNUZType>()) : b.getType<Float8E5M2Type>())
      .Default(nullptr);
}

MatrixInstruction MatrixInstruction::parse(StringRef name, MLIRContext *context) {
  // Each has the chip, the type of the sums, m, n, k, and the types of A and B.
  static const llvm::Regex kAmd("^(cdna[234]_mfma|rdna[34]_wmma)_([a-z0-9]+)_"
                                "([0-9]+)x([0-9]+)x([0-9]+)_([a-z0-9]+)_?([a-z0-9]*)$");
  static const llvm::Regex kNvidia("^(sm[0-9]+_mma|sm90_wgmma)(_)"
                                   "m([0-9]+)n([0-9]+)k([0-9]+)_([a-z0-9]+)_?([a-z0-9]*)$");
  auto refuse = [&] { unsupported("the simulator does not know the instruction '" + name + "'"); };
  SmallVector<StringRef, 8> parts;
  MatrixInstruction result;
  if ((!kAmd.match(name, &parts) && !kNvidia.match(name, &parts)) ||
      parts[3].getAsInteger(10, result.m) || parts[4].getAsInteger(10, result.n) ||
      parts[5].getAsInteger(10, result.k))
    refuse();
  result.family = llvm::StringSwitch<Family>(parts[1])
                      .StartsWith("cdna", Family::Mfma)
                      .StartsWith("rdna3", Family::Rdna3Wmma)
                      .StartsWith("rdna4", Family::Rdna4Wmma)
                      .EndsWith("wgmma", Family::Wgmma)
                      .Default(Family::MmaSync);
  auto getType = [&](StringRef text) {
    Type type = parseType(text, name.starts_with("cdna3"), context);
    if (!type)
      refuse();
    return type;
  };
  auto getElement = [&](StringRef text) {
    return text == "tf32" || text == "xf32" ? MatrixElement::getTf32(context)
                                            : MatrixElement::of(getType(text));
  };
  result.a = getElement(parts[6]);
  result.b = parts[7].empty() ? result.a : getElement(parts[7]);
  StringRef widened = result.a.element.codec ? "f32" : "i32";
  result.sum = Element::of(getType(parts[2] == "_" ? widened : parts[2]));
  result.verify();
  return result;
}

void MatrixInstruction::verify() const {
  bool isKnown = k >= 1 && k <= 128 && llvm::isPowerOf2_64(k) && sum.cells == 1 &&
                 a.element.bits == b.element.bits && !a.element.codec == !sum.codec &&
                 !b.element.codec == !sum.codec && (sum.codec || sum.bits == 32);
  int64_t rowBits = isKnown ? k * a.element.bits : 0;
  switch (family) {
  case Family::Mfma:
    isKnown = isKnown && m == n && (m == 16 || m == 32) && m * k >= 64;
    break;
  case Family::Rdna3Wmma:
  case Family::Rdna4Wmma:
    isKnown = isKnown && m == 16 && n == 16 && k >= 16 && a.element.bits <= 16;
    break;
  case Family::MmaSync:
    isKnown = isKnown && n == 8 &&
              (a.element.bits == 64 ? m == 8 && k == 4
                                    : (m == 8 || m == 16) && (rowBits == 128 || rowBits == 256));
    break;
  case Family::Wgmma:
    isKnown = isKnown && m == 64 && n >= 8 && n <= 256 && n % 8 == 0 && rowBits == 256;
    break;
  }
  if (!isKnown)
    unsupported("the simulator knows no such instruction for " + formatShape({m, n, k}) + " with " +
                formatType(a.element.type) + " and " + formatType(b.element.type) + " into " +
                formatType(sum.type));
}

//===--- Layouts ------------------------------------------------------------------------------===//

int64_t MatrixInstruction::countLanes() const {
  return family == Family::Mfma ? 64 : family == Family::Wgmma ? 128 : 32;
}

int64_t MatrixInstruction::countElements(Operand operand) const {
  if (operand == Operand::C)
    return m * n / countLanes();
  // `wgmma` has its B in shared memory, and both halves of an RDNA3 wave hold all of A and B.
  if (operand == Operand::B && family == Family::Wgmma)
    return 0;
  return (operand == Operand::A ? m : n) * k / (family == Family::Rdna3Wmma ? 16 : countLanes());
}

/// AMD's lanes each have one column of C, and each further run of n lanes has other rows.
static int64_t findAmdRow(const MatrixInstruction &instruction, int64_t lane, int64_t element) {
  int64_t run = lane / instruction.n, runs = instruction.countLanes() / instruction.n;
  int64_t neighbours = 1;
  if (instruction.family == MatrixInstruction::Family::Rdna4Wmma)
    neighbours = 8;
  else if (instruction.family == MatrixInstruction::Family::Mfma && instruction.sum.bits != 64)
    neighbours = 4;
  return (element / neighbours * runs + run) * neighbours + element % neighbours;
}

/// They each have one row of A or column of B too, and each further run has other k.
static int64_t findAmdDepth(const MatrixInstruction &instruction, int64_t lane, int64_t element) {
  if (instruction.family == MatrixInstruction::Family::Rdna3Wmma)
    return element;
  int64_t run = lane / instruction.n, runs = instruction.countLanes() / instruction.n;
  int64_t neighbours = instruction.k / runs;
  if (instruction.family == MatrixInstruction::Family::Rdna4Wmma)
    neighbours = std::min<int64_t>(neighbours, 64 / instruction.a.element.bits);
  return (element / neighbours * runs + run) * neighbours + element % neighbours;
}

std::pair<int64_t, int64_t> MatrixInstruction::locate(Operand operand, int64_t lane,
                                                      int64_t element) const {
  if (family != Family::MmaSync && family != Family::Wgmma) {
    if (operand == Operand::A)
      return {lane % m, findAmdDepth(*this, lane, element)};
    return {(operand == Operand::B ? findAmdDepth : findAmdRow)(*this, lane, element), lane % n};
  }
  // NVIDIA builds each operand of blocks with 8 rows, down and then across. Four lanes share a row
  // of a block, and each has one register of it, or two sums. Each warp has 16 rows of a `wgmma`.
  int64_t run = operand == Operand::C ? 2 : std::max(1, 32 / a.element.bits);
  int64_t block = element / run, blocksDown = operand == Operand::B || m == 8 ? 1 : 2;
  int64_t line = lane / 32 * 16 + block % blocksDown * 8 + lane % 32 / 4;
  int64_t across = (block / blocksDown * 4 + lane % 4) * run + element % run;
  return operand == Operand::B ? std::pair(across, line) : std::pair(line, across);
}

//===--- Running one --------------------------------------------------------------------------===//

MatrixUnit::MatrixUnit(const MatrixInstruction &instruction) : instruction(instruction) {
  instruction.verify();
  for (Operand operand : {Operand::A, Operand::B, Operand::C})
    for (int64_t lane : llvm::seq(instruction.countLanes()))
      for (int64_t element : llvm::seq(instruction.countElements(operand)))
        places[llvm::to_underlying(operand)].emplace_back(
            instruction.locate(operand, lane, element));
}

void MatrixUnit::check(Operand operand, Fragment fragment) const {
  int64_t bits = (operand == Operand::C ? instruction.sum : instruction.a.element).bits;
  int64_t wanted = instruction.countElements(operand) * bits;
  if (int64_t given = fragment.slot.count * fragment.cellBits;
      given != wanted || fragment.cellBits % bits != 0)
    unsupported("each lane passes " + Twine(given) + " bits of " +
                Twine("ABC"[llvm::to_underlying(operand)]) + ", but the instruction takes " +
                Twine(wanted / bits) + " elements of " + Twine(bits) + " bits");
}

static void requireEqualHalves(Operand operand, Workgroup::Lanes lanes, CellSlot slot) {
  for (int64_t lane : llvm::seq(16))
    for (auto [x, y] : llvm::zip_equal(ArrayRef((*lanes[lane])[slot], slot.count),
                                       ArrayRef((*lanes[lane + 16])[slot], slot.count)))
      if ((((x.bits ^ y.bits) & ~x.undefined) | (x.undefined ^ y.undefined)) != 0)
        illegal("lanes " + Twine(lane) + " and " + Twine(lane + 16) + " differ in " +
                (operand == Operand::A ? "A" : "B") +
                ", but on RDNA3 both halves of a wave must hold the same");
}

Factor MatrixUnit::collect(Operand operand, Workgroup::Lanes lanes, Fragment fragment) const {
  if (instruction.family == MatrixInstruction::Family::Rdna3Wmma) {
    requireEqualHalves(operand, lanes, fragment.slot);
    lanes = lanes.take_front(16);
  }
  bool isA = operand == Operand::A;
  const MatrixElement &type = isA ? instruction.a : instruction.b;
  Factor factor(isA ? instruction.m : instruction.n, instruction.k);
  const auto *place = places[llvm::to_underlying(operand)].data();
  uint64_t mask = type.element.mask();
  for (Frame *lane : lanes)
    for (Cell cell : ArrayRef((*lane)[fragment.slot], fragment.slot.count))
      for (int64_t shift = 0; shift < fragment.cellBits; shift += type.element.bits, ++place)
        factor.set(isA ? place->first : place->second, isA ? place->second : place->first, type,
                   {cell.bits >> shift & mask, cell.undefined >> shift & mask});
  return factor;
}

void MatrixUnit::accumulate(Workgroup::Lanes lanes, const Factor &a, const Factor &b, CellSlot sums,
                            CellSlot result) const {
  Product product(a, b);
  const auto *place = places.back().data();
  Machine &machine = lanes.front()->machine;
  for (Frame *lane : lanes) {
    const Cell *from = (*lane)[sums];
    Cell *to = (*lane)[result];
    for (uint32_t i = 0; i < sums.count; ++i, ++place)
      to[i] = product.addTo(from[i], place->first, place->second, instruction.sum,
                            instruction.saturates);
    if (instruction.sum.codec && machine.isNoisy())
      machine.perturb(to, result.count, instruction.sum, 1, 0);
  }
  ++Workgroup::get().counters.matrixInstructions;
}

Step MatrixUnit::makeStep(Fragment a, Fragment b, CellSlot sums, CellSlot result) const {
  check(Operand::A, a);
  check(Operand::B, b);
  check(Operand::C, {sums, instruction.sum.bits});
  return [unit = *this, a, b, sums, result](Frame &f) {
    Workgroup &group = Workgroup::get();
    group.gatherAll(f, unit.instruction.countLanes(), [&](Workgroup::Lanes lanes, int64_t) {
      unit.accumulate(lanes, unit.collect(Operand::A, lanes, a), unit.collect(Operand::B, lanes, b),
                      sums, result);
    });
  };
}

} // namespace stepwell::sim
