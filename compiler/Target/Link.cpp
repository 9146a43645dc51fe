#include "compiler/Target/Link.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace stepwell {

static llvm::Error runLinker(llvm::ArrayRef<std::string> arguments) {
  llvm::SmallVector<const char *> argv = {"ld.lld",        "-shared",     "-nostdlib", "-Bsymbolic",
                                          "--gc-sections", "--threads=1", "-znow"};
  for (const std::string &argument : arguments)
    argv.push_back(argument.c_str());

  // lld keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string log;
  llvm::raw_string_ostream stream(log);
  if (lld::lldMain(argv, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return llvm::createStringError("linking failed: " + llvm::StringRef(log).trim());
  return llvm::Error::success();
}

static llvm::Error writeFile(llvm::StringRef path, llvm::StringRef bytes) {
  return llvm::writeToOutput(path, [&](llvm::raw_ostream &stream) {
    stream << bytes;
    return llvm::Error::success();
  });
}

llvm::Expected<std::string> linkSharedObject(llvm::ArrayRef<std::string> objects,
                                             llvm::StringRef emptyObject) {
  llvm::SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("stepwell", folder)) {
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
    return llvm::createStringError("linking needs a temporary folder, and cannot make one in " +
                                   folder + ": " + error.message());
  }
  llvm::scope_exit removeFolder([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  auto inFolder = [&](const llvm::Twine &name) { return (folder + "/" + name).str(); };

  std::string output = inFolder("module.so");
  llvm::SmallVector<std::string> arguments = {"-o", output, "--no-undefined"};
  if (!emptyObject.empty()) {
    std::string empty = inFolder("empty.o");
    arguments.back() = inFolder("libm.so");
    if (llvm::Error error = writeFile(empty, emptyObject))
      return error;
    if (llvm::Error error = runLinker({empty, "--soname=libm.so.6", "-o", arguments.back()}))
      return error;
  }
  for (const std::string &object : objects) {
    arguments.push_back(inFolder(llvm::Twine(arguments.size()) + ".o"));
    if (llvm::Error error = writeFile(arguments.back(), object))
      return error;
  }
  if (llvm::Error error = runLinker(arguments))
    return error;

  auto linked = llvm::MemoryBuffer::getFile(output);
  if (!linked)
    return llvm::createFileError(output, linked.getError());
  return (*linked)->getBuffer().str();
}

} // namespace stepwell
