#include "simulator/Bisect/Data/Comparison.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace stepwell::sim {

/// Calls `visit` with the number of each cell, and that cell of each array. Both are dense.
template <typename Visit>
static void zipCells(const Array &first, const Array &second, Visit visit) {
  constexpr int64_t kRun = 1024;
  int64_t width = first.element.cells;
  std::vector<Cell> firsts(kRun * width);
  std::vector<Cell> seconds(kRun * width);
  for (int64_t start = 0, count = first.count(); start < count; start += kRun) {
    int64_t length = std::min(kRun, count - start);
    first.read(first.offset + start, 1, length, firsts.data());
    second.read(second.offset + start, 1, length, seconds.data());
    for (int64_t i = 0; i < length * width; ++i)
      visit(start * width + i, firsts[i], seconds[i]);
  }
}

/// Zero between two NaNs and between the two zeros, and infinite between a NaN and a number.
static double measureDistance(const Element &element, uint64_t first, uint64_t second) {
  if (first == second)
    return 0;
  if (!element.codec) {
    // The shorter way round, since an integer has no sign of its own.
    return std::fabs(static_cast<double>(element.toSigned(first - second)));
  }
  double x = element.codec->decode(first);
  double y = element.codec->decode(second);
  if (std::isnan(x) || std::isnan(y))
    return std::isnan(x) == std::isnan(y) ? 0 : HUGE_VAL;
  return std::fabs(x - y);
}

static bool haveEqualParts(const Element &first, const Element &second) {
  return first.bits == second.bits && first.cells == second.cells;
}

bool Expected::hasElementsLike(const Array &actual) const {
  return haveEqualParts(value.element, actual.element) ||
         value.element.stride() == actual.element.stride();
}

Array Expected::align(const Array &actual) const {
  Array dense = actual.dense();
  return haveEqualParts(value.element, actual.element) ? dense
                                                       : dense.view(value.element, 0, dense.sizes);
}

double Expected::getTolerance(int64_t cell, uint64_t bits) const {
  // A few runs can leave one element of many nearly unmoved by chance, but not the typical one.
  double tolerance = deviations.empty() ? 0 : std::max(4 * deviations[cell], 6 * typicalDeviation);
  const FloatCodec *codec = value.element.codec;
  if (!codec)
    return tolerance;
  double magnitude = std::fabs(codec->decode(bits));
  // In the narrowest types, one step is already a large part of a number.
  bool isNarrow = value.element.bits < 16;
  return tolerance +
         (std::isfinite(magnitude) ? (isNarrow ? 1 : 4) * codec->epsilon * magnitude : 0) +
         (isNarrow ? codec->epsilon : 1) * codec->leastNormal;
}

Comparison Expected::compare(const Array &actual) const {
  llvm::BitVector none(value.count());
  Comparison result{none, none, none};
  zipCells(value, align(actual), [&](int64_t cell, Cell expected, Cell found) {
    if (expected.undefined)
      return;
    int64_t number = value.element.cells == 1 ? cell : cell / value.element.cells;
    (found.undefined ? result.undefined : result.checked).set(number);
    if (found.undefined || expected.bits == found.bits)
      return;
    result.hasEqualBits = false;
    if (measureDistance(value.element, expected.bits, found.bits) >
        getTolerance(cell, expected.bits))
      result.wrong.set(number);
  });
  return result;
}

void Expected::widen(const Array &noisy) {
  deviations.resize(value.count() * value.element.cells);
  constexpr size_t kSample = 4096;
  size_t step = deviations.size() / kSample | 1;
  std::vector<double> sample;
  zipCells(value, align(noisy), [&](int64_t cell, Cell expected, Cell found) {
    if (expected.undefined)
      return;
    double distance =
        found.undefined ? HUGE_VAL : measureDistance(value.element, expected.bits, found.bits);
    deviations[cell] = std::max(deviations[cell], distance);
    if (cell % step == 0 && std::isfinite(deviations[cell]))
      sample.push_back(deviations[cell]);
  });
  if (sample.empty() || !value.element.codec)
    return;
  auto middle = sample.begin() + (std::ssize(sample) - 1) / 2;
  std::ranges::nth_element(sample, middle);
  typicalDeviation = *middle;
}

int64_t Expected::countNonFinite() const {
  int64_t cells = 0;
  if (const FloatCodec *codec = value.element.codec)
    zipCells(value, value, [&](int64_t, Cell cell, Cell) {
      cells += !cell.undefined && !std::isfinite(codec->decode(cell.bits));
    });
  return cells / value.element.cells;
}

std::string Expected::describe(const Array &actual, int64_t number) const {
  const Element &element = value.element;
  SmallVector<Cell> cells(element.cells);
  auto format = [&](const Array &array) {
    array.read(array.offset + number, 1, 1, cells.data());
    std::string parts =
        llvm::join(llvm::map_range(cells, [&](Cell cell) { return element.format(cell); }), ", ");
    return cells.size() == 1 ? parts : "(" + parts + ")";
  };
  std::string text =
      formatIndices(delinearize(number, value.sizes)) + " is " + format(align(actual));
  text += ", not " + format(value);
  if (double tolerance = getTolerance(number * element.cells, cells[0].bits); tolerance > 0)
    text += llvm::formatv(" (tolerance {0:e1})", tolerance).str();
  return text;
}

std::string Expected::drawMap(const Comparison &comparison) const {
  constexpr int64_t kMostRows = 16;
  constexpr int64_t kMostColumns = 64;
  auto last = llvm::find_if(llvm::reverse(value.sizes), [](int64_t size) { return size > 1; });
  if (last == value.sizes.rend())
    return "";
  int64_t columns = *last;
  int64_t rows = value.count() / columns;
  int64_t height = llvm::divideCeil(rows, kMostRows);
  int64_t width = llvm::divideCeil(columns, kMostColumns);

  std::string map = llvm::formatv("As {0}x{1}, with {2}x{3} to a mark (X all wrong, x some wrong, "
                                  ". right, ? not compared):\n",
                                  rows, columns, height, width);
  for (int64_t top = 0; top < rows; top += height) {
    map += llvm::formatv("{0,8}  ", top).str();
    for (int64_t left = 0; left < columns; left += width) {
      int64_t wrong = 0;
      int64_t right = 0;
      for (int64_t row = top; row < std::min(top + height, rows); ++row) {
        for (int64_t column = left; column < std::min(left + width, columns); ++column) {
          int64_t number = row * columns + column;
          (comparison.wrong[number] ? wrong : right) +=
              comparison.wrong[number] || comparison.checked[number];
        }
      }
      map += "?.Xx"[2 * (wrong > 0) + (right > 0)];
    }
    map += "\n";
  }
  return map;
}

Array concatenate(ArrayRef<Array> parts) {
  std::vector<Cell> cells;
  for (const Array &part : parts)
    llvm::append_range(cells, part.readAll());
  const Element &element = parts.front().element;
  return Array::fromCells(element, std::ssize(cells) / element.cells, cells.data());
}

} // namespace stepwell::sim
