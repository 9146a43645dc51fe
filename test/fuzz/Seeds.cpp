// Writes the fuzzers' starting inputs: `fuzz_seeds FOLDER` replaces a folder in it for each.

#include "runtime/ModuleFile.h"
#include "test/tools/Values.h"
#include "tools/Npy.h"

#include <filesystem>
#include <fstream>
#include <iostream>

using namespace stepwell;
using namespace stepwell::tools;

namespace {

using Seeds = std::vector<std::string>;

Seeds valueSeeds() {
  return {"2x3xf32=[1 2.5 -3][inf nan 1e-5]",
          "3xi8=-6,250,0xFF",
          "2x0x2xbf16",
          "4xf16=65504",
          "2xi1=01 00",
          "ui64=18446744073709551615",
          "2x2xsi16=@raw",
          "1xindex=+raw",
          "-3.14"};
}

Seeds npySeeds() {
  Seeds seeds;
  for (const char *text : {"2x3x2xi16=7", "f64=1", "0x3xbf16", "3x2xi1=1", "18x2xf32=2"}) {
    Value value = parseValue(text);
    std::string bytes = toNpy(value);
    std::string reordered = bytes;
    reordered.replace(reordered.find("False"), 5, "True ");
    reordered[reordered.find_first_of("<|", reordered.find("descr"))] = '>';
    // Version 2 differs in the width of the header's length.
    reordered.replace(6, 1, "\2").insert(10, 2, '\0');
    seeds.push_back(bytes + reordered);
  }
  return seeds;
}

Seeds moduleSeeds() {
  ValueSignature matrix{
      "a", SW_TYPE_F32, false, {{.symbol = "M", .suggestedSize = 8}, {.size = 4}}};
  ValueSignature scalar{.elementType = SW_TYPE_I32, .isScalar = true};
  ModuleVariant plain{.target = "cpu:aarch64", .architecture = "aarch64", .object = "code"};
  ModuleVariant full{.target = "cpu:x86-64-v3",
                     .architecture = "x86_64",
                     .features = {"avx2", "fma"},
                     .object = "code",
                     .constants = "constants",
                     .globals = "globals",
                     .lateConstants = {{.key = "w",
                                        .elementType = SW_TYPE_F16,
                                        .shape = {2, 3},
                                        .packing = {{2, 3}, {1}, {0}, 16, 1}},
                                       {.result = 0, .elementType = SW_TYPE_I32}}};
  std::vector<FunctionSignature> functions = {{"f", {matrix, scalar}, {matrix}, true, {0}, {0}},
                                              {"test"},
                                              {std::string(kInitializerName), {}, {matrix}}};
  return {writeModule({.functions = functions, .variants = {plain}}),
          writeModule({.functions = functions, .variants = {plain, full}})};
}

Seeds safetensorsSeeds() {
  return {R"({"a": {"dtype": "F32", "shape": [2, 3], "data_offsets": [8, 32]}}  )",
          R"({"__metadata__":{"k":"\n\ud83d\ude00","l":[1.5,null,{}]},)"
          R"("\u00e9":{"dtype":"F4","shape":[3],"data_offsets":[0,2]},)"
          R"("b":{"dtype":"BOOL","shape":[],"data_offsets":[2,3]}})"};
}

void write(const std::filesystem::path &folder, const Seeds &seeds) {
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  for (size_t i = 0; i < seeds.size(); ++i) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(folder / std::to_string(i), std::ios::binary);
    file << seeds[i] << std::flush;
  }
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2)
    throw Error("usage: fuzz_seeds FOLDER");
  std::filesystem::path folder = argv[1];
  write(folder / "values", valueSeeds());
  write(folder / "npy", npySeeds());
  write(folder / "module", moduleSeeds());
  write(folder / "safetensors", safetensorsSeeds());
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
