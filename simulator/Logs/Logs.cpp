#include "simulator/Logs/Logs.h"

#include "compiler/Input/Reader.h"
#include "simulator/Logs/Replay.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <deque>

namespace stepwell::sim {

bool looksLikeLog(StringRef bytes) {
  std::string text = cleanLog(bytes);
  if (!hasBanner(text))
    return false;
  std::vector<Dump> dumps = splitLog(text, "");
  return dumps.size() > 1 || dumps.front().when == Dump::AfterFailure;
}

void sortDumps(MutableArrayRef<SourceFile> files) {
  // In a tree of dumps, 2_0_cse.mlir is the first of a function after its module's 2_inline.mlir.
  auto getRank = [](StringRef name) {
    std::vector<uint64_t> numbers;
    for (uint64_t number = 0; !name.consumeInteger(10, number) && name.consume_front("_");)
      numbers.push_back(number);
    return std::pair(numbers, !name.contains_insensitive("before") || name.count('.') > 1);
  };
  llvm::sort(files, [&](const SourceFile &a, const SourceFile &b) {
    auto first = getRank(llvm::sys::path::filename(a.name));
    auto second = getRank(llvm::sys::path::filename(b.name));
    if (first.first != second.first)
      return first.first < second.first;
    if (files.size() == 2 && first.second != second.second)
      return second.second;
    return StringRef(a.name).compare_numeric(b.name) < 0;
  });
}

static std::string getText(const SourceFile &file, MLIRContext &context) {
  if (!isBytecode(llvm::MemoryBufferRef(file.bytes, file.name)))
    return cleanLog(file.bytes);
  llvm::SourceMgr sources;
  OwningOpRef<ModuleOp> module = parseProgram(file.bytes, file.name, sources, &context);
  if (!module)
    throw std::runtime_error("cannot read " + file.name);
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream);
  return text;
}

/// What made a file with no banner: the phase of IREE's NAME.3.PHASE.mlir, or else the file's name.
static std::string namePassAfter(StringRef path) {
  StringRef name = llvm::sys::path::filename(path);
  SmallVector<StringRef> groups;
  return (llvm::Regex(R"(\.[0-9]+\.([a-z-]+)\.mlir$)").match(name, &groups) ? groups[1] : name)
      .str();
}

void addLogs(ArrayRef<SourceFile> files, MLIRContext &context, Bisection &bisection) {
  std::deque<std::string> texts;
  std::vector<Dump> dumps;
  for (const SourceFile &file : files) {
    for (Dump &dump : splitLog(texts.emplace_back(getText(file, context)), file.name)) {
      bool isEmpty = dump.line == 0 && dump.ops.empty() && !dump.isCut;
      if (isEmpty && files.size() <= 2)
        throw std::runtime_error(file.name + " holds no IR");
      if (dump.line == 0 && !dumps.empty())
        dump.pass = namePassAfter(file.name);
      // A folder may hold other files too.
      if (!isEmpty)
        dumps.push_back(std::move(dump));
    }
  }
  if (dumps.empty())
    throw std::runtime_error("none of these files holds IR");
  replay(dumps, context, bisection);
}

} // namespace stepwell::sim
