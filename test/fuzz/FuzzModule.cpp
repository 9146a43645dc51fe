// Any bytes are either refused with a reason or read as a module that can be listed and rewritten.
// No device is opened, so none of their code is loaded.

#include "runtime/ModuleFile.h"
#include "tools/Runtime.h"

#include <cassert>

using namespace stepwell;

static void exercise(std::string_view bytes) {
  ModuleReadResult result = readModule(bytes);
  if (!result.description) {
    assert(result.code != SW_OK && !result.error.empty());
    return;
  }
  assert(looksLikeModule(bytes));
  std::string rewritten = writeModule(*result.description);
  assert(readModule(rewritten).description == result.description);

  tools::Module module = tools::loadModuleBytes(nullptr, bytes);
  for (const sw_function_info *function : module->functions())
    for (const sw_value_info *argument : std::span(function->arguments, function->argument_count))
      assert(tools::Type::of(*argument).mlirSpelling() == argument->type);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::vector<char> bytes(data, data + size);
  exercise({bytes.data(), size});
  // Almost every mutation breaks the checksum, which would hide the rest of the reader.
  sealModule(bytes);
  exercise({bytes.data(), size});
  return 0;
}
