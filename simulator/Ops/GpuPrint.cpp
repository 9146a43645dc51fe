// `gpu.printf`.

#include "simulator/Ops/Gpu.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Regex.h"

namespace stepwell::sim {

namespace {
/// Text, and then perhaps one value.
struct PrintedPiece {
  std::string print(Frame &f) const;

  std::string text;
  /// For the C library, which is passed a double or a long long.
  std::string conversion = {};
  CellSlot value = {};
  Element element = {};
};
} // namespace

std::string PrintedPiece::print(Frame &f) const {
  std::string line = text;
  if (conversion.empty())
    return line;
  Cell cell = *f[value];
  if (cell.undefined)
    undefinedReaches("a print");
  llvm::raw_string_ostream out(line);
  if (element.codec)
    out << llvm::format(conversion.c_str(), element.toDouble(cell.bits));
  else if (llvm::is_contained("di", conversion.back()))
    out << llvm::format(conversion.c_str(), static_cast<long long>(element.toSigned(cell.bits)));
  else
    out << llvm::format(conversion.c_str(), static_cast<unsigned long long>(cell.bits));
  return line;
}

static void translatePrintf(Translator &t, gpu::PrintfOp op) {
  static const llvm::Regex kConversion(
      "^(%[-+ #0]*[0-9]{0,3}(\\.[0-9]{0,3})?)[hlz]*([diouxXeEfFgG])");
  std::vector<PrintedPiece> pieces(1);
  ValueRange values = op.getArgs();
  for (StringRef rest = op.getFormat(); !rest.empty();) {
    if (rest.front() != '%' || rest.starts_with("%%")) {
      pieces.back().text += rest.front();
      rest = rest.drop_front(rest.front() == '%' ? 2 : 1);
      continue;
    }
    SmallVector<StringRef, 4> parts;
    if (!kConversion.match(rest, &parts) || values.empty())
      unsupported("the conversion at '" + rest.take_front(4) + "' is unknown, or has no value");
    PrintedPiece &piece = pieces.back();
    piece.value = t.cells(values.front());
    piece.element = Element::of(values.front().getType());
    bool isFloat = StringRef("eEfFgG").contains(parts[3]);
    if (piece.value.count != 1 || isFloat != (piece.element.codec != nullptr))
      illegal("'" + parts[0] + "' cannot print " + formatType(piece.element.type));
    piece.conversion = (parts[1] + (isFloat ? "" : "ll") + parts[3]).str();
    pieces.emplace_back();
    values = values.drop_front();
    rest = rest.drop_front(parts[0].size());
  }
  t.emit([pieces](Frame &f) {
    std::string text;
    for (const PrintedPiece &piece : pieces)
      text += piece.print(f);
    if (f.machine.options.print)
      f.machine.options.print(text);
  });
}

void addGpuPrintRules(Rules &rules) { rules.add(translatePrintf); }

} // namespace stepwell::sim
