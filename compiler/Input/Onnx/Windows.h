// What convolutions and pools share. Images have a batch, channels, and then any dimensions of
// space.

#ifndef STEPWELL_COMPILER_INPUT_ONNX_WINDOWS_H
#define STEPWELL_COMPILER_INPUT_ONNX_WINDOWS_H

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

/// Where the windows lie, along each dimension of space.
struct Geometry {
  Geometry(Importer &l, const Tensor &x, Sizes window) : window(std::move(window)) {
    size_t rank = this->window.size();
    l.expect(x.sizes.size() == rank + 2, "its window does not fit its input's rank");
    strides = l.getIntegers("strides", Numbers(rank, 1));
    dilations = l.getIntegers("dilations", Numbers(rank, 1));
    Numbers pads = l.getIntegers("pads", Numbers(2 * rank, 0));
    l.expect(strides.size() == rank && dilations.size() == rank && pads.size() == 2 * rank,
             "its attributes do not fit its input's rank");
    l.expect(llvm::all_of(llvm::concat<int64_t>(strides, dilations),
                          [](int64_t n) { return n > 0 && n < INT32_MAX; }),
             "its strides and dilations must be positive");
    // Some exporters write an empty one.
    padding = l.getString("auto_pad", "").empty()
                  ? "NOTSET"
                  : l.getChoice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    for (size_t i = 0; i < rank; ++i) {
      l.check(this->window[i] > 0, "its window is empty");
      before.push_back(padding == "NOTSET" ? pads[i] : 0);
      after.push_back(padding == "NOTSET" ? pads[rank + i] : 0);
    }
  }

  int64_t getRank() const { return std::ssize(window); }
  Index getSpan(size_t i) const { return (window[i] - 1) * dilations[i] + 1; }
  void splitPadding(size_t i, Index total) {
    before[i] = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
    after[i] = total - before[i];
  }

  /// Works out `counts`, and pads `x` so that every window lies inside it.
  Tensor slide(Importer &l, const Tensor &x, Term filler, bool roundsUp = false) {
    Sizes low(2, 0), high(2, 0);
    for (auto [i, size] : llvm::enumerate(llvm::drop_begin(x.sizes, 2))) {
      if (padding.starts_with("SAME"))
        splitPadding(i, max((ceilDiv(size, strides[i]) - 1) * strides[i] + getSpan(i) - size, 0));
      Index room = l.symbols.simplify(size + before[i] + after[i] - getSpan(i));
      bool overhangs = roundsUp && padding == "NOTSET";
      l.check(room > (overhangs ? -strides[i] : -1),
              "a window of {} does not fit in a padded input of {}",
              {getSpan(i), room + getSpan(i)});
      Index count = (overhangs ? ceilDiv(room, strides[i]) : room / strides[i]) + 1;
      // The last window must start before the padding at the end does.
      if (overhangs)
        count = count - select((count - 1) * strides[i] >= size + before[i], 1, 0);
      counts.push_back(l.symbols.simplify(count));
      low.push_back(l.symbols.simplify(before[i]));
      high.push_back(
          l.symbols.simplify(after[i] + (overhangs ? max((count - 1) * strides[i] - room, 0) : 0)));
    }
    return l.pad(x, low, high, filler);
  }

  /// The index along dimension `i`, if loop `place` counts windows and loop `tap` runs within one.
  AffineExpr getIndex(Importer &l, size_t i, int64_t place, int64_t tap) const {
    return l.loop(place) * strides[i] + l.loop(tap) * dilations[i];
  }

  Sizes window, before, after, counts;
  Numbers strides, dilations;
  StringRef padding;
};

inline Sizes getSpace(const Tensor &x) { return Sizes(ArrayRef(x.sizes).drop_front(2)); }

} // namespace stepwell::from_onnx

#endif // STEPWELL_COMPILER_INPUT_ONNX_WINDOWS_H
