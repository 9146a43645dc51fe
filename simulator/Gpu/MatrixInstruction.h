// What the matrix instructions of GPUs compute, and which lane holds which element.
//
// This is written from the vendors' descriptions. It must not use the compiler's tables, which it
// is there to check.

#ifndef STEPWELL_SIMULATOR_GPU_MATRIXINSTRUCTION_H
#define STEPWELL_SIMULATOR_GPU_MATRIXINSTRUCTION_H

#include "simulator/Gpu/Workgroup.h"

namespace stepwell::sim {

/// How an instruction reads the bits of one operand's elements.
struct MatrixElement {
  /// Throws for a type that no instruction takes.
  static MatrixElement of(Type type, bool isUnsigned = false);
  static MatrixElement getTf32(MLIRContext *context);

  double decode(uint64_t bits) const;

  Element element;
  bool isUnsigned = false;
  /// The low bits of a fraction that are ignored.
  unsigned droppedBits = 0;
};

/// A factor of a product. Every element of every type that is multiplied is exact as a double.
class Factor {
public:
  /// `lines` are the rows of A, or the columns of B.
  Factor(int64_t lines, int64_t depth) : lines(lines), values(lines * depth), isUndefined(lines) {}

  void set(int64_t line, int64_t k, const MatrixElement &type, Cell cell) {
    values[k * lines + line] = type.decode(cell.bits);
    isUndefined[line] |= cell.undefined != 0 ? 1 : 0;
  }

private:
  friend class Product;

  int64_t lines;
  std::vector<double> values;
  std::vector<uint8_t> isUndefined;
};

class Product {
public:
  Product(const Factor &a, const Factor &b);
  /// Adds one element to `sum`, and rounds once. An integer wraps round, unless it `saturates`.
  Cell addTo(Cell sum, int64_t row, int64_t column, const Element &type,
             bool saturates = false) const;

private:
  const Factor &a;
  const Factor &b;
  std::vector<double> values;
};

struct MatrixInstruction {
  enum class Family : uint8_t { Mfma, Rdna3Wmma, Rdna4Wmma, MmaSync, Wgmma };
  enum class Operand : uint8_t { A, B, C };

  /// `name` is such as "cdna3_mfma_f32_16x16x16_f16" or "sm80_mma_m16n8k16_f16".
  static MatrixInstruction parse(StringRef name, MLIRContext *context);
  /// Throws unless the family has an instruction of this shape.
  void verify() const;

  int64_t countLanes() const;
  /// How many elements each lane holds.
  int64_t countElements(Operand operand) const;
  /// The row and the column of a lane's element. A is M by K, and B is K by N.
  std::pair<int64_t, int64_t> locate(Operand operand, int64_t lane, int64_t element) const;

  Family family = Family::Mfma;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  MatrixElement a;
  MatrixElement b;
  Element sum;
  bool saturates = false;
};

/// A lane's part of an operand. Its cells may each hold several elements, from the low bits up.
struct Fragment {
  CellSlot slot;
  int64_t cellBits = 0;
};

/// An instruction with its layouts worked out, ready to run many times.
class MatrixUnit {
public:
  explicit MatrixUnit(const MatrixInstruction &instruction);

  /// Throws unless `fragment` is as long as that operand.
  void check(MatrixInstruction::Operand operand, Fragment fragment) const;
  /// A or B, from the registers of all lanes.
  Factor collect(MatrixInstruction::Operand operand, Workgroup::Lanes lanes,
                 Fragment fragment) const;
  /// Adds the product to each lane's `sums`, into its `result`.
  void accumulate(Workgroup::Lanes lanes, const Factor &a, const Factor &b, CellSlot sums,
                  CellSlot result) const;
  /// The whole of an instruction that takes all its operands from registers.
  Step makeStep(Fragment a, Fragment b, CellSlot sums, CellSlot result) const;

  MatrixInstruction instruction;

private:
  /// For each operand, lane and element: its row and column.
  std::array<std::vector<std::pair<uint16_t, uint16_t>>, 3> places;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_MATRIXINSTRUCTION_H
