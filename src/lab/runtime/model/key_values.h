#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "lab/runtime/kernels/matrix.h"
#include "lab/runtime/model/model.h"

namespace cled::lab {

// The keys and values of one attention sublayer, in pages of kPanel positions. Copies share their
// pages until one is written, so forking a beam or a healthy run costs next to nothing.
class KeyValues {
 public:
  static std::size_t bytes_for(const Stack& stack, std::size_t positions) {
    return panels_for(positions) * stack.key_heads * head_size(stack) * sizeof(float);
  }

  // Makes the positions [first, end) writable, and drops all after them.
  void open(const Stack& stack, std::size_t first, std::size_t end) {
    pages_.resize(panels_for(end));
    size_ = end;
    for (std::size_t index = first / kPanel; index < pages_.size(); ++index) {
      std::shared_ptr<Floats>& page = pages_[index];
      if (page.use_count() == 1) continue;
      const std::size_t floats = stack.key_heads * head_size(stack);
      const bool overwritten = first <= index * kPanel && (index + 1) * kPanel <= end;
      page = std::make_shared<Floats>(overwritten ? Floats(floats)
                                      : page      ? Floats(page->data(), floats)
                                                  : Floats::zeros(floats));
    }
  }

  // Makes one stored position writable.
  void unshare(std::size_t position) {
    std::shared_ptr<Floats>& page = pages_[position / kPanel];
    if (page.use_count() > 1) page = std::make_shared<Floats>(page->data(), page->size());
  }

  void read(const Stack& stack, std::size_t head, std::size_t position, float* key,
            float* value) const {
    const std::size_t page = position / kPanel;
    const std::size_t slot = position % kPanel;
    for (std::size_t i = 0; i < stack.head_width; ++i) {
      key[i] = keys(stack, head, page)[i * kPanel + slot];
      value[i] = values(stack, head, page, i - i % kPanel)[slot * kPanel + i % kPanel];
    }
  }

  // Threads may write different heads or positions at once.
  void write(const Stack& stack, std::size_t head, std::size_t position, const float* key,
             const float* value) {
    float* out = pages_[position / kPanel]->data() + head * head_size(stack);
    const std::size_t slot = position % kPanel;
    for (std::size_t i = 0; i < stack.head_width; ++i) out[i * kPanel + slot] = key[i];
    for (std::size_t i = 0; i < stack.head_width; i += kPanel) {
      std::copy_n(value + i, std::min(kPanel, stack.head_width - i),
                  out + (stack.head_width + i + slot) * kPanel);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool shares_all_with(const KeyValues& other) const {
    return pages_ == other.pages_;
  }

  // A panel of head_width rows, with a column for each position.
  [[nodiscard]] const float* keys(const Stack& stack, std::size_t head, std::size_t page) const {
    return pages_[page]->data() + head * head_size(stack);
  }

  // A panel with a row for each position, of the values from `column` on.
  [[nodiscard]] const float* values(const Stack& stack, std::size_t head, std::size_t page,
                                    std::size_t column) const {
    return keys(stack, head, page) + (stack.head_width + column) * kPanel;
  }

 private:
  static std::size_t head_size(const Stack& stack) {
    return (stack.head_width + panels_for(stack.head_width) * kPanel) * kPanel;
  }

  std::vector<std::shared_ptr<Floats>> pages_;
  std::size_t size_ = 0;
};

}  // namespace cled::lab
