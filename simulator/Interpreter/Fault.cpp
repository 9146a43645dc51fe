#include "simulator/Interpreter/Fault.h"

#include "compiler/Dialect/Sw.h"

namespace stepwell::sim {

std::string Fault::describe() const {
  if (!op)
    return message;
  // An assertion's message says where it is from.
  if (isa<sw::AssertOp>(op) && kind == Asserted)
    return message;
  return describeLocation(op->getLoc()) + ": '" + op->getName().getStringRef().str() +
         "': " + message;
}

void illegal(const Twine &message) { throw Fault(Fault::Illegal, message.str()); }

void unsupported(const Twine &message) { throw Fault(Fault::Unsupported, message.str()); }

void undefinedReaches(const Twine &what) {
  throw Fault(Fault::Undefined, ("an undefined or poison value reaches " + what).str());
}

static std::string joinNumbers(ArrayRef<int64_t> numbers, StringRef separator) {
  return llvm::join(llvm::map_range(numbers, [](int64_t n) { return std::to_string(n); }),
                    separator);
}

std::string formatIndices(ArrayRef<int64_t> indices) {
  return "[" + joinNumbers(indices, ", ") + "]";
}

std::string formatShape(ArrayRef<int64_t> sizes) {
  return sizes.empty() ? "rank 0" : joinNumbers(sizes, "x");
}

std::string formatType(Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

} // namespace stepwell::sim
