// Says whether two compiles would give the same module, without running either.

#include "compiler/Compilation.h"
#include "compiler/Compiler.h"
#include "compiler/Input/Onnx/Model.h"
#include "compiler/Target/Target.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/xxhash.h"

namespace stepwell {

static std::string digest(StringRef bytes) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format_hex_no_prefix(hash.high64, 16)
                                 << llvm::format_hex_no_prefix(hash.low64, 16);
  return text;
}

std::string fingerprint(std::string_view source, const std::string &sourceName,
                        const CompileOptions &options) {
  // A version number would not tell two builds of one version apart.
  llvm::sys::fs::file_status self;
  if (llvm::sys::fs::status("/proc/self/exe", self))
    return "";
  std::string parts;
  llvm::raw_string_ostream stream(parts);
  auto add = [&](StringRef part) { stream << digest(part); };
  stream << self.getSize() << ' ' << self.getLastModificationTime().time_since_epoch().count();
  add(backendVersion());
  // A module's messages name its source.
  for (StringRef part :
       std::initializer_list<StringRef>{source, sourceName, options.from, options.to, options.emit})
    add(part);
  for (const auto &[name, size] : options.pinned)
    add(name + "=" + std::to_string(size));
  add(formatTuning(options.tuning));

  MLIRContext context(MLIRContext::Threading::DISABLED);
  prepareContext(context);
  for (const std::string &name :
       options.targets.empty() ? std::vector<std::string>{"cpu"} : options.targets) {
    llvm::Expected<sw::TargetAttr> target = resolveTarget(&context, name);
    if (!target) {
      llvm::consumeError(target.takeError());
      return "";
    }
    stream << *target;
  }
  // Every tensor with external data has this key, and a model with none is spared the parse.
  if (isOnnxModel(source) && StringRef(source).contains("\n\x08location")) {
    try {
      for (const auto &file : from_onnx::readProtobuf(source, sourceName, &context).files)
        add(file.second->getBuffer());
    } catch (const from_onnx::Refusal &) {
      return "";
    }
  }
  return digest(parts);
}

} // namespace stepwell
