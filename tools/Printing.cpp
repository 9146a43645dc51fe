// Prints values a piece at a time, so that a large one needs no memory of its own.

#include "tools/Printing.h"

#include <algorithm>
#include <span>

namespace stepwell::tools {
namespace {

class ValuePrinter {
public:
  ValuePrinter(const Value &value, size_t maxElements, const TextSink &sink)
      : value(value), sink(sink), maxElements(maxElements),
        isEmpty(value.type.elementCount() == 0) {}

  void print() {
    write(value.type.shortSpelling() + "=");
    if (value.type.shape.empty())
      printRow(1);
    else
      printSlice(value.type.shape);
    sink(pending + "\n");
  }

private:
  void write(std::string_view text) {
    constexpr size_t kPieceBytes = 1 << 16;
    pending += text;
    if (pending.size() >= kPieceBytes) {
      sink(pending);
      pending.clear();
    }
  }

  void printRow(size_t length) {
    size_t shown = value.type.isScalar ? 1 : std::min(length, maxElements - printed);
    for (size_t i = 0; i < shown; ++i) {
      write(i > 0 ? " " : "");
      write(value.format(printed++, value.type.isScalar ? "%g" : "%G"));
    }
    if (shown < length)
      write("...");
  }

  void printSlice(std::span<const int64_t> shape) {
    if (shape.size() == 1)
      return printRow(shape.front());
    for (int64_t i = 0; i < shape.front(); ++i) {
      // An empty tensor can have more rows than could ever be printed.
      if (isEmpty && emptySlices++ >= maxElements)
        return write("...");
      write("[");
      printSlice(shape.subspan(1));
      write("]");
    }
  }

  const Value &value;
  const TextSink &sink;
  size_t maxElements;
  bool isEmpty;
  size_t printed = 0;
  size_t emptySlices = 0;
  std::string pending;
};

} // namespace

void printValue(const Value &value, size_t maxElements, const TextSink &sink) {
  ValuePrinter(value, maxElements, sink).print();
}

void printResult(size_t index, const Value &value, size_t maxElements, const TextSink &sink) {
  // Scripts written for IREE look for this name of a tensor.
  sink("result[" + std::to_string(index) +
       "]: " + (value.type.isScalar ? "" : "hal.buffer_view\n"));
  printValue(value, maxElements, sink);
}

} // namespace stepwell::tools
