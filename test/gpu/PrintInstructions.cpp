// Prints the compiler's table of matrix instructions as JSON, for test_instructions.py. An operand
// is a list of lanes, each a list of the two coordinates of its elements.

#include "compiler/Target/MatrixInstructions.h"

#include "llvm/Support/JSON.h"

using namespace stepwell;

static llvm::json::Array listElements(const TileLayout &layout) {
  llvm::json::Array lanes;
  for (int64_t lane : llvm::seq(layout.countThreads())) {
    llvm::json::Array elements;
    for (int64_t number : llvm::seq(layout.countRegisters())) {
      auto find = [&](int64_t dimension) {
        return *layout.getStart(lane, dimension).known() + layout.getOffset(number, dimension);
      };
      elements.push_back({find(0), find(1)});
    }
    lanes.push_back(std::move(elements));
  }
  return lanes;
}

int main() {
  llvm::json::Array rows;
  for (const MatrixInstruction &row : getMatrixInstructions())
    rows.push_back(llvm::json::Object{{"name", row.name},
                                      {"chips", row.chips},
                                      {"A", listElements(row.a)},
                                      {"B", listElements(row.b)},
                                      {"C", listElements(row.c)}});
  llvm::outs() << llvm::json::Value(std::move(rows)) << "\n";
}
