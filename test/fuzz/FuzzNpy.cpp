// Any bytes are either refused or read as arrays that survive being written and read again.

#include "test/tools/Values.h"
#include "tools/Npy.h"

#include <cassert>

using namespace stepwell::tools;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  auto read = [](InputFile &file, sw_element_type wanted) {
    return readElements(file, readNpyHeader(file, wanted), allocateSmall);
  };
  InputFile file = InputFile::fromBytes("fuzz.npy", {reinterpret_cast<const char *>(data), size});
  while (!file.peek(1).empty()) {
    Value value;
    try {
      value = read(file, static_cast<sw_element_type>(size % 2 ? SW_TYPE_F32 : SW_TYPE_IN + 4));
    } catch (const Error &) {
      break;
    }
    InputFile written = InputFile::fromBytes("written.npy", toNpy(value));
    Value back = read(written, value.type.element);
    assert(back.type.mlirSpelling() == value.type.mlirSpelling() && back.bytes() == value.bytes());
  }
  return 0;
}
