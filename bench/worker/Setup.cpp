// Reads a worker's command line.

#include "bench/worker/Setup.h"

#include <sstream>
#include <stdexcept>

namespace stepwell::bench {

static Operand readOperand(const std::string &value) {
  size_t marker = value.find("=@");
  if (marker == std::string::npos)
    throw std::runtime_error("expected an input such as 2x3xf32=@FILE, not " + value);
  Operand operand{.buffer = Buffer::read(value.substr(marker + 2))};
  std::istringstream type(value.substr(0, marker));
  for (int64_t size = 0; type >> size; type.ignore())
    operand.shape.push_back(size);
  return operand;
}

Setup::Setup(std::span<char *const> flags) {
  for (std::string flag : flags) {
    size_t equals = flag.find('=');
    if (!flag.starts_with("--") || equals == std::string::npos)
      throw std::runtime_error("expected --NAME=VALUE, not " + flag);
    std::string name = flag.substr(2, equals - 2), value = flag.substr(equals + 1);
    if (name == "input")
      operands.push_back(readOperand(value));
    else if (name == "result-bytes")
      result = Buffer(std::stoull(value));
    else
      values[name] = value;
  }
}

const std::string &Setup::text(const std::string &name) const {
  auto found = values.find(name);
  if (found == values.end())
    throw std::runtime_error("--" + name + " is missing");
  return found->second;
}

Gemm::Gemm(const Setup &setup)
    : transposeA(setup.number("transpose-lhs") != 0),
      transposeB(setup.number("transpose-rhs") != 0) {
  const Operand &lhs = setup.operands.at(0), &rhs = setup.operands.at(1);
  m = lhs.shape.at(transposeA ? 1 : 0);
  k = lhs.shape.at(transposeA ? 0 : 1);
  n = rhs.shape.at(transposeB ? 0 : 1);
  strideA = lhs.shape.at(1);
  strideB = rhs.shape.at(1);
  a = lhs.buffer.data<float>();
  b = rhs.buffer.data<float>();
  c = setup.result.data<float>();
}

} // namespace stepwell::bench
