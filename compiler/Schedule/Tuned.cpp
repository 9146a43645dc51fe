#include "compiler/Schedule/Tuned.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/xxhash.h"

namespace stepwell {

/// On the program: each schedule's text by its chip and its kernel, and perhaps `kListsKey`.
constexpr StringLiteral kTuningAttr = "stepwell.tuning";
constexpr StringLiteral kListsKey = "lists_kernels";
/// On a kernel: its key, and then its neighbours.
constexpr StringLiteral kChoicesAttr = "choices";
/// On a variant, while its schedules are chosen: that an entry has named one of its kernels.
constexpr StringLiteral kMatchedAttr = "stepwell.tuning_matched";

static std::string spell(auto attributeOrType) {
  std::string text;
  llvm::raw_string_ostream(text) << attributeOrType;
  return text;
}

static ModuleOp getVariant(Operation *op) {
  while (!op->hasAttr(sw::SwDialect::kTargetAttr))
    op = op->getParentOp();
  return cast<ModuleOp>(op);
}

static DictionaryAttr getTuning(ModuleOp variant) {
  Operation *program = variant->getParentOp();
  return program ? program->getAttrOfType<DictionaryAttr>(kTuningAttr) : nullptr;
}

void attachTuning(ModuleOp program, const Tuning &tuning, bool listsKernels) {
  Builder b(program.getContext());
  NamedAttrList entries;
  for (const auto &[key, entry] : tuning)
    entries.set(key.chip + " " + key.kernel, b.getStringAttr(entry.schedule));
  if (listsKernels)
    entries.set(kListsKey, b.getUnitAttr());
  program->setAttr(kTuningAttr, entries.getDictionary(b.getContext()));
}

std::vector<TunableKernel> takeTunableKernels(ModuleOp program) {
  std::vector<TunableKernel> kernels;
  program.walk([&](sw::KernelOp kernel) {
    auto choices = dyn_cast_if_present<ArrayAttr>(kernel->removeAttr(kChoicesAttr));
    if (!choices)
      return;
    kernels.push_back({kernel.getName().str(),
                       {cast<StringAttr>(choices[0]).str(), getTarget(kernel).getName().str()},
                       spell(kernel.getScheduleAttr())});
    for (Attribute neighbour : choices.getValue().drop_front())
      kernels.back().neighbours.push_back(spell(neighbour));
  });
  return kernels;
}

std::string makeKernelKey(StringRef kind, TypeRange operands, StringRef details) {
  SmallVector<std::string> tensors;
  for (Type type : operands)
    if (isa<TensorType>(type))
      tensors.push_back(StringRef(spell(type)).split('<').second.drop_back().str());
  return (kind + "(" + llvm::join(tensors, ", ") + ") ").str() +
         spell(llvm::format_hex_no_prefix(static_cast<uint32_t>(llvm::xxh3_64bits(details)), 8));
}

TunedChoice::TunedChoice(Operation *place, function_ref<std::string()> getKey)
    : place(place), tuning(getTuning(getVariant(place))), key(tuning ? getKey() : "") {}

static Attribute parseSchedule(StringRef text, MLIRContext *context) {
  // The parser recurses.
  constexpr size_t kLongest = 2048;
  if (!text.starts_with("#sw.") || text.size() > kLongest)
    return {};
  // A handler for its errors would also take those of other threads.
  MLIRContext apart(MLIRContext::Threading::DISABLED);
  apart.loadDialect<sw::SwDialect>();
  ScopedDiagnosticHandler silence(&apart, [](Diagnostic &) { return success(); });
  return parseAttribute(text, &apart) ? parseAttribute(text, context) : nullptr;
}

Attribute TunedChoice::find(function_ref<bool(Attribute)> fits) {
  StringRef chip = getTarget(place).getName();
  auto text = tuning ? tuning.getAs<StringAttr>((chip + " " + key).str()) : nullptr;
  if (!text)
    return {};
  getVariant(place)->setAttr(kMatchedAttr, UnitAttr::get(place->getContext()));
  if (Attribute schedule = parseSchedule(text, place->getContext()); schedule && fits(schedule))
    return found = schedule;
  emitWarning(place->getLoc())
      << "the tuning file's schedule for " << key << " on " << chip
      << " does not fit, so the default is used; run 'stepwell tune' again";
  return {};
}

void TunedChoice::apply(sw::KernelOp kernel, Attribute schedule,
                        function_ref<SmallVector<Attribute>()> listNeighbours) const {
  Builder b(kernel.getContext());
  kernel.setScheduleAttr(schedule);
  if (found)
    kernel->setAttr(kFromTuningAttr, b.getUnitAttr());
  if (!tuning || !tuning.contains(kListsKey))
    return;
  SmallVector<Attribute> choices = {b.getStringAttr(key)};
  choices.append(listNeighbours());
  kernel->setAttr(kChoicesAttr, b.getArrayAttr(choices));
}

void warnIfTuningIsUnused(ModuleOp variant) {
  DictionaryAttr tuning = getTuning(variant);
  if (tuning && !variant->removeAttr(kMatchedAttr) && !tuning.contains(kListsKey))
    emitWarning(UnknownLoc::get(variant.getContext()))
        << "the tuning file has no entry for any kernel of this program on "
        << getTarget(variant).getName() << ", so the defaults are used";
}

} // namespace stepwell
