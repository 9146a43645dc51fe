// `vector.print`, in the words of upstream's runner.

#include "simulator/Ops/Vector.h"

#include "llvm/Support/Format.h"

namespace stepwell::sim {
namespace {

struct PrintedValues {
  int64_t count = 0;
};

/// Prints a value, and observes each lane by itself, with integers as 64 bits. So what is observed
/// stays the same when a pass turns this into a loop over wider scalars.
class LanePrinter {
public:
  explicit LanePrinter(Type type) : shape(getLaneShape(type)), element(Element::in(type)) {
    if (element.cells != 1)
      unsupported("printing " + formatType(type));
    observed = element.codec ? element : Element::of(IntegerType::get(type.getContext(), 64));
    isSigned = element.type.isInteger() && !element.type.isUnsignedInteger() && element.bits > 1;
    if (isa<VectorType>(type) && shape.empty())
      shape = {1};
  }

  void print(Machine &machine, raw_ostream &out, const Cell *&next, size_t dimension = 0) const {
    if (dimension == shape.size())
      return printLane(machine, out, *next++);
    for (int64_t index : llvm::seq(shape[dimension]))
      print(machine, out << (index == 0 ? "( " : ", "), next, dimension + 1);
    out << " )";
  }

private:
  void printLane(Machine &machine, raw_ostream &out, Cell lane) const {
    if (lane.undefined) {
      out << "undefined";
      lane = observed.undefinedCell();
    } else if (element.codec) {
      out << llvm::format("%g", element.codec->decode(lane.bits));
    } else if (isSigned) {
      out << element.toSigned(lane.bits);
      lane.bits = element.toSigned(lane.bits);
    } else {
      out << lane.bits;
    }
    machine.observe("printed value " + std::to_string(machine.getState<PrintedValues>().count++),
                    Array::fromCells(observed, {}, &lane));
  }

  Sizes shape;
  Element element;
  Element observed;
  bool isSigned;
};

} // namespace

static StringRef spellPunctuation(vector::PrintPunctuation punctuation) {
  switch (punctuation) {
  case vector::PrintPunctuation::NewLine:
    return "\n";
  case vector::PrintPunctuation::Comma:
    return ", ";
  case vector::PrintPunctuation::Open:
    return "( ";
  case vector::PrintPunctuation::Close:
    return " )";
  default:
    return "";
  }
}

void addVectorPrintRules(Rules &rules) {
  rules.add([](Translator &t, vector::PrintOp op) {
    std::optional<LanePrinter> printer;
    CellSlot from;
    if (Value source = op.getSource()) {
      from = t.cells(source);
      printer.emplace(source.getType());
    }
    StringAttr literal = op.getStringLiteralAttr();
    StringRef ending = literal ? literal.getValue() : spellPunctuation(op.getPunctuation());
    t.emit([printer, from, ending](Frame &f) {
      std::string text;
      llvm::raw_string_ostream out(text);
      if (const Cell *lanes = f[from]; printer)
        printer->print(f.machine, out, lanes);
      out << ending;
      if (f.machine.options.print)
        f.machine.options.print(text);
    });
  });
}

} // namespace stepwell::sim
