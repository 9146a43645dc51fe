#include "report/Kernels.h"

#include "compiler/Codegen/GPU/Sketches.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Input/Origin.h"
#include "compiler/Schedule/CpuLoops.h"
#include "compiler/Schedule/GpuMma.h"
#include "compiler/Schedule/Npu.h"
#include "compiler/Schedule/Schedule.h"
#include "report/Schedules.h"

#include "mlir/Pass/PassManager.h"

namespace stepwell::report {

/// A word or two, such as "matmul" or "mul, add". Empty for what costs nothing.
static std::string nameOp(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return isReshape(op) || isa<linalg::FillOp>(op) ? "" : op->getName().stripDialect().str();
  if (std::optional<Contraction> contraction = Contraction::matchAny(op))
    return contraction->getAccess(0).hasWindow() || contraction->getAccess(1).hasWindow()
               ? "convolution"
               : "matmul";
  constexpr size_t kMostWords = 3;
  SetVector<StringRef> words;
  for (Operation &inner : generic.getBody()->without_terminator())
    if (!inner.hasTrait<OpTrait::ConstantLike>() && !isa<linalg::IndexOp>(inner))
      words.insert(inner.getName().stripDialect());
  if (words.empty())
    return generic.getIndexingMapsArray().front().isIdentity() ? "copy" : "rearrange";
  return (isReduction(op) ? "reduce " : "") +
         llvm::join(words.getArrayRef().take_front(kMostWords), ", ") +
         (words.size() > kMostWords ? ", ..." : "");
}

json::Object describeKernel(sw::KernelOp kernel, ArrayRef<Type> operands) {
  json::Array fused;
  for (Operation *op : getNumberedOps(kernel))
    if (std::string name = nameOp(op); !name.empty())
      fused.push_back(json::Object{{"name", name},
                                   {"written", getOriginalName(op).str()},
                                   {"location", toText(describeLocation(op->getLoc()))},
                                   {"isMain", op == getMainOp(kernel)}});
  ScheduleAccount account = accountForSchedule(kernel, operands);
  json::Array levels;
  auto toJson = [](int64_t size) {
    return ShapedType::isDynamic(size) ? json::Value(nullptr) : json::Value(size);
  };
  for (const Level &level : account.levels)
    levels.push_back(json::Object{{"name", level.name},
                                  {"rows", toJson(level.rows)},
                                  {"columns", toJson(level.columns)},
                                  {"note", level.note}});
  return json::Object{{"name", toText(kernel.getName())},
                      {"kind", getKernelKind(kernel).str()},
                      {"fused", std::move(fused)},
                      {"schedule", toText(llvm::to_string(kernel.getScheduleAttr()))},
                      {"reasons", json::Array(account.reasons)},
                      {"levels", std::move(levels)}};
}

static json::Value toJson(Attribute attribute) {
  if (auto text = dyn_cast<StringAttr>(attribute))
    return text.str();
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(list, toJson));
  auto dictionary = dyn_cast<DictionaryAttr>(attribute);
  if (!dictionary)
    return cast<IntegerAttr>(attribute).getInt();
  json::Object object;
  for (NamedAttribute field : dictionary)
    object[field.getName().str()] = toJson(field.getValue());
  return object;
}

llvm::StringMap<json::Value> sketchGpuKernels(ModuleOp program) {
  OwningOpRef<ModuleOp> copy = program.clone();
  copy->walk([](sw::KernelOp kernel) {
    kernel->setAttr(kSketchesAttr, ArrayAttr::get(kernel.getContext(), {}));
  });
  PassManager pm(program.getContext());
  pm.nest<ModuleOp>().nest<ModuleOp>().nest<sw::KernelOp>().addPass(createExpandGpuSchedulePass());
  llvm::StringMap<json::Value> sketches;
  if (succeeded(pm.run(*copy)))
    copy->walk([&](sw::KernelOp kernel) {
      sketches.try_emplace(kernel.getName(), toJson(kernel->getAttr(kSketchesAttr)));
    });
  return sketches;
}

namespace {
/// From the vendors' data sheets: TFLOP/s of f32, and of f16 on matrix cores with f32 sums and no
/// sparsity; and GB/s.
struct DataSheet {
  StringRef chips;
  StringRef model;
  double plain;
  double halves;
  double gigabytes;
};
} // namespace

constexpr DataSheet kDataSheets[] = {
    {"sm_80", "an A100 SXM with 80 GB", 19.5, 312, 2039},
    {"sm_86 ampere", "an RTX 3090", 35.6, 71, 936},
    {"sm_89", "an RTX 4090", 82.6, 165, 1008},
    {"sm_90", "an H100 SXM", 67, 989, 3350},
    {"gfx90a", "one die of an MI250X", 23.9, 191.5, 1638},
    {"gfx942", "an MI300X", 163.4, 1307, 5300},
    {"gfx950", "an MI355X", 157.3, 2517, 8000},
    {"gfx1100 rdna3", "an RX 7900 XTX", 61, 123, 960},
    {"gfx1201", "an RX 9070 XT", 48.7, 195, 640},
};

static std::optional<Limits> findGpuLimits(sw::KernelOp kernel) {
  StringRef chip = getGpuChip(getTarget(kernel)).name;
  bool usesMatrixCores = isa<sw::GpuMmaAttr, sw::GpuMmaAttentionAttr>(kernel.getScheduleAttr());
  for (const DataSheet &sheet : kDataSheets)
    if (llvm::is_contained(llvm::split(sheet.chips, ' '), chip))
      return Limits{1000 * (usesMatrixCores ? sheet.halves : sheet.plain), sheet.gigabytes,
                    ("the data sheet of " + sheet.model +
                     (usesMatrixCores ? ", for f16 on its matrix cores" : ", for f32"))
                        .str()};
  return std::nullopt;
}

Limits findLimits(sw::KernelOp kernel, const std::optional<Limits> &measured) {
  sw::TargetAttr target = getTarget(kernel);
  if (isa<sw::NpuScheduleAttr>(kernel.getScheduleAttr())) {
    const NpuChip &chip = *findNpuChip(target);
    NpuKernel shape = *NpuKernel::read(kernel);
    const NpuInstruction &instruction = shape.isContraction()
                                            ? *chip.findInstruction(shape.factors[0].element)
                                            : chip.instructions.back();
    return {
        static_cast<double>(2 * instruction.multipliesPerCycle * chip.columns * NpuChip::kRows) *
            chip.gigahertz,
        chip.hostBytesPerCycle * chip.gigahertz,
        ("the compiler's model of the chip, for " + instruction.type).str()};
  }
  if (std::optional<Limits> known = measured        ? measured
                                    : isGpu(target) ? findGpuLimits(kernel)
                                                    : std::nullopt)
    return *known;
  return isGpu(target) ? Limits{1000, 50, "an assumed GPU, since the target names no model"}
                       : Limits{100, 20, "an assumed core, since this machine is not the target"};
}

} // namespace stepwell::report
