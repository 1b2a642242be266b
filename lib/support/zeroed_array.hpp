#pragma once

#include <cstdlib>
#include <memory>

namespace cubin {

/// An array that starts as zero bytes. Unlike a vector's, its pages cost no memory until they are written.
template <typename T>
class ZeroedArray {
 public:
  ZeroedArray() = default;

  explicit ZeroedArray(std::size_t size) : items_(static_cast<T*>(std::calloc(size + 1, sizeof(T)))), size_(size) {
    if (!items_) throw std::bad_alloc();
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() const { return items_.get(); }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };

  std::unique_ptr<T, Free> items_;
  std::size_t size_ = 0;
};

}  // namespace cubin
