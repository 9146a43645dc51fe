#include "simulator/Logs/Bindings.h"

#include "compiler/Input/Iree/Accesses.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/ScopedPrinter.h"

#include <numeric>
#include <set>

namespace stepwell::sim {

static ShapedType getViewedType(Value view) {
  auto bound = dyn_cast<iree::BoundTensorType>(view.getType());
  return bound ? bound.getTensor() : cast<ShapedType>(view.getType());
}

/// An op that writes a buffer may write only part of it, so the rest must have values too.
static void findBufferAccesses(Value buffer, BindingUse &use) {
  for (Operation *user : buffer.getUsers()) {
    if (isa<iree::LoadBufferOp, iree::StoreBufferOp>(user)) {
      bool loads = isa<iree::LoadBufferOp>(user);
      use.add({.isReadable = loads, .isWritable = !loads, .isLoaded = loads});
    } else if (user->getNumRegions() == 0 && !user->hasTrait<OpTrait::IsTerminator>() &&
               isMemoryEffectFree(user)) {
      for (Value result : user->getResults())
        if (isa<BaseMemRefType>(result.getType()))
          findBufferAccesses(result, use);
    } else {
      bool reads = hasEffect<MemoryEffects::Read>(user, buffer);
      bool writes = hasEffect<MemoryEffects::Write>(user, buffer);
      bool isOpaque = (!reads && !writes) || user->getDialect()->getNamespace() == "bufferization";
      use.add(
          {.isReadable = true, .isWritable = writes || isOpaque, .isLoaded = reads || isOpaque});
    }
  }
}

void KernelInterface::addSubspan(BindingKey key, Value view, Value offset, ValueRange sizes) {
  Subspan &subspan = subspans.emplace_back(key, view, offset, sizes);
  if (auto bound = dyn_cast<iree::BoundTensorType>(view.getType()))
    subspan.use = {bound.getIsReadable(), bound.getIsWritable(), bound.getIsReadable()};
  else
    findBufferAccesses(view, subspan.use);
}

KernelInterface::KernelInterface(FunctionOpInterface kernel) {
  for (BlockArgument argument : kernel.getArguments()) {
    if (!iree::isBindingArgument(argument)) {
      wordUses.push_back({argument});
      continue;
    }
    BindingKey key(0, argument.getArgNumber());
    if (isa<iree::BoundTensorType>(argument.getType()) && getViewedType(argument).hasStaticShape())
      addSubspan(key, argument, nullptr, {});
    for (Operation *user : argument.getUsers()) {
      if (auto subspan = dyn_cast<iree::ArgumentSubspanOp>(user))
        addSubspan(key, subspan, subspan.getOffset(), subspan.getSizes());
      else if (auto tie = dyn_cast<iree::TieShapeOp>(user))
        addSubspan(key, tie, nullptr, tie.getSizes());
    }
  }
  auto declare = [&](uint64_t count) {
    if (count > kMostPushWords)
      unsupported("it has more than " + Twine(kMostPushWords) + " push constants");
    wordUses.resize(std::max<size_t>(wordUses.size(), count));
  };
  kernel.walk([&](Operation *op) {
    if (auto subspan = dyn_cast<iree::SubspanOp>(op)) {
      declare(subspan.getConstants().value_or(0));
      addSubspan({subspan.getSet().value_or(0), subspan.getBinding()}, subspan, subspan.getOffset(),
                 subspan.getSizes());
    } else if (auto load = dyn_cast<iree::PushConstantOp>(op)) {
      declare(std::max(load.getConstants().value_or(0),
                       std::min(load.getOrdinal(), kMostPushWords) + 1));
      wordUses[load.getOrdinal()].push_back(load);
    }
  });
}

Folder KernelInterface::getFolder(ArrayRef<uint32_t> words) const {
  Folder folder;
  for (auto [word, uses] : llvm::zip(words, wordUses))
    for (Value use : uses)
      folder.set(use, word);
  return folder;
}

BindingView KernelInterface::place(const Subspan &subspan, Folder &folder) const {
  auto evaluate = [&](Value value) {
    std::optional<int64_t> number = folder(value);
    if (!number)
      unsupported("the place of a subspan depends on more than its push constants");
    if (!llvm::isUInt<56>(*number))
      illegal("a subspan cannot have an offset or a size of " + Twine(*number));
    return *number;
  };
  ShapedType type = getViewedType(subspan.view);
  BindingView view = {.key = subspan.key,
                      .offset = subspan.offset ? evaluate(subspan.offset) : 0,
                      .element = Element::of(getElementTypeOrSelf(type.getElementType())),
                      .layout = BindingLayout::of(subspan.view)};
  view.add(subspan.use);
  auto dynamic = subspan.sizes.begin();
  for (int64_t size : type.getShape())
    view.sizes.push_back(ShapedType::isDynamic(size) ? evaluate(*dynamic++) : size);
  if (auto memref = dyn_cast<MemRefType>(type); memref && memref.isStrided())
    for (auto [given, dense, size] :
         llvm::zip(memref.getStridesAndOffset().first, getDenseStrides(view.sizes), view.sizes))
      if (ShapedType::isStatic(given) && given != dense && size > 1)
        unsupported("a subspan with gaps");
  if (auto vector = dyn_cast<VectorType>(type.getElementType()))
    llvm::append_range(view.sizes, vector.getShape());
  return view;
}

std::vector<BindingView> KernelInterface::getViews(ArrayRef<uint32_t> words) const {
  Folder folder = getFolder(words);
  std::vector<BindingView> views;
  for (const Subspan &subspan : subspans) {
    BindingView view = place(subspan, folder);
    auto same = llvm::find_if(views, [&](const BindingView &other) {
      return other.key == view.key && other.offset == view.offset && other.sizes == view.sizes &&
             other.element.type == view.element.type && other.layout == view.layout;
    });
    if (same != views.end()) {
      same->add(view);
      continue;
    }
    views.insert(llvm::find_if(views,
                               [&](const BindingView &other) {
                                 return std::tie(view.key, view.offset) <
                                        std::tie(other.key, other.offset);
                               }),
                 view);
  }
  return views;
}

std::string KernelInterface::describeOpenEncodings() const {
  std::set<std::string> encodings;
  for (const Subspan &subspan : subspans)
    if (auto tensor = dyn_cast<RankedTensorType>(getViewedType(subspan.view));
        tensor && tensor.getEncoding() && !BindingLayout::of(subspan.view).isKnown())
      encodings.insert(llvm::to_string(tensor.getEncoding()));
  return llvm::join(encodings, " ");
}

/// What a kernel does with one push constant.
struct KernelInterface::Role {
  /// The number from `wanted` up that its assumption allows, or else the greatest.
  uint64_t fit(uint64_t wanted) const {
    uint64_t number = llvm::alignTo(std::max(wanted, range.least), range.divisor);
    return std::min(number, llvm::alignDown(range.greatest, range.divisor));
  }

  iree::AssumedRange range = {0, UINT32_MAX, 1};
  FloatType floatType;
  bool isHighHalf = false;
  bool isOffset = false;
  bool isSize = false;
  bool isSizeOfResult = false;
};

KernelInterface::Role KernelInterface::findRole(size_t word) const {
  Role role;
  // What is computed from it, and which of those still equal it.
  llvm::SetVector<Value> reached(llvm::from_range, wordUses[word]);
  DenseSet<Value> equal(llvm::from_range, wordUses[word]);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (size_t i = 0; i < reached.size(); ++i) {
    Value value = reached[i];
    bool isEqual = equal.contains(value);
    if (auto type = dyn_cast<FloatType>(value.getType()); type && isEqual)
      role.floatType = type;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      ValueRange results = user->getResults();
      if (auto assume = dyn_cast<iree::AssumeIntOp>(user)) {
        results = results.slice(use.getOperandNumber(), 1);
        // Each case is one launch of the host's, so the first of every value belong together.
        auto ranges = iree::getAssumedRanges(assume, use.getOperandNumber());
        if (isEqual && !ranges.empty())
          role.range = {std::max(role.range.least, ranges[0].least),
                        std::min(role.range.greatest, ranges[0].greatest),
                        std::lcm(role.range.divisor, ranges[0].divisor)};
      }
      APInt shift;
      role.isHighHalf |= isEqual && isa<arith::ShLIOp>(user) && use.getOperandNumber() == 0 &&
                         matchPattern(user->getOperand(1), m_ConstantInt(&shift)) && shift == 32;
      for (Value result : results) {
        if (!result.getType().isIntOrIndexOrFloat())
          continue;
        reached.insert(result);
        if (isEqual &&
            isa<iree::AssumeIntOp, iree::WorkloadOrdinalOp, arith::ExtUIOp, arith::OrIOp,
                arith::TruncIOp, arith::IndexCastOp, arith::IndexCastUIOp, arith::BitcastOp>(user))
          equal.insert(result);
      }
    }
  }
  for (const Subspan &subspan : subspans) {
    bool isSize = llvm::any_of(subspan.sizes, [&](Value size) { return reached.contains(size); });
    role.isOffset |= subspan.offset && reached.contains(subspan.offset);
    role.isSize |= isSize;
    role.isSizeOfResult |= isSize && subspan.use.isWritable;
  }
  role.isSize |= llvm::any_of(reached, [](Value value) {
    return isa_and_present<iree::WorkloadOrdinalOp>(value.getDefiningOp());
  });
  return role;
}

std::vector<uint32_t> KernelInterface::choosePushConstants(int attempt) const {
  size_t rank = 0;
  for (const Subspan &subspan : subspans)
    rank = std::max(rank, subspan.sizes.size());
  // Nothing says which sizes must agree, so they all do. The first leave a part of a tile over, the
  // second suit windows, and the others reshapes.
  uint64_t odd = rank <= 2 ? 67 : rank == 3 ? 19 : 7;
  uint64_t size = std::array<uint64_t, 4>{odd, odd / 3, rank <= 2 ? 64U : 16U, 6}[attempt % 4];
  uint64_t sizeOfInput = attempt % 4 == 1 ? 2 * size + 8 : size;

  std::vector<uint32_t> words(wordUses.size());
  SmallVector<std::pair<size_t, Role>> offsets;
  for (size_t i = 0; i < words.size(); ++i) {
    Role role = findRole(i);
    if (role.isHighHalf)
      continue;
    if (role.floatType)
      words[i] = Element::of(role.floatType).codec->encode(0.75 + 0.5 * static_cast<double>(i % 4));
    else if (role.isOffset && !role.isSize)
      offsets.emplace_back(i, role);
    else
      words[i] = role.fit(role.isSizeOfResult ? size : role.isSize ? sizeOfInput : 1 + attempt % 3);
  }
  for (const auto &[i, role] : offsets)
    words[i] = role.fit(0);
  for (const auto &[i, role] : offsets) {
    if (role.range.least == role.range.greatest)
      continue;
    constexpr uint64_t kAlignment = 256;
    uint64_t end = 0;
    for (const BindingView &view : getViews(words))
      end = std::max<uint64_t>(end, view.getEnd());
    words[i] = role.fit(llvm::alignTo(end, kAlignment));
    if (words[i] < end)
      unsupported("no offset that it allows keeps its subspans apart; give --push_constants");
  }
  return words;
}

std::vector<BindingView> mergeViews(ArrayRef<BindingView> views) {
  std::vector<BindingView> merged;
  while (!views.empty()) {
    ArrayRef<BindingView> all =
        views.take_while([&](const BindingView &view) { return view.key == views.front().key; });
    views = views.drop_front(all.size());
    BindingView &whole = merged.emplace_back(all.front());
    whole.sizes = whole.layout.getStoredSizes(whole.sizes);
    whole.layout = {};
    if (all.size() == 1 && whole.offset == 0)
      continue;
    int64_t end = 0;
    for (const BindingView &view : all) {
      end = std::max(end, view.getEnd());
      whole.add(view);
      if (view.element.type != whole.element.type || view.element.stride() < 8)
        whole.element = Element::of(IntegerType::get(view.element.type.getContext(), 8));
    }
    whole.offset = 0;
    whole.sizes = {end / whole.element.bytesFor(1)};
  }
  return merged;
}

} // namespace stepwell::sim
