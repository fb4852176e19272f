#pragma once

#include <optional>
#include <span>

#include "media/encoder/image/source.h"
#include "media/encoder/image/swatch.h"

namespace manx::media::encoder {

// The tasks of one request that read the same picture: its resizes, its placeholder and its probe. They share a decode.
class ImageTasks {
 public:
  // Both must outlive this.
  ImageTasks(const Context& context, std::span<const Task> tasks);

  // All the tasks' places, the largest resize first.
  [[nodiscard]] std::vector<std::size_t> BestOrder() const;

  Outputs Resize(const Task& task);
  Outputs Placeholder(const Task& task);
  Json Describe(const Task& task);

 private:
  struct Recipe {
    ResizeSpec spec;
    Size turned;          // The input's size after `spec.degrees`.
    Placement placement;  // Of the turned input.
    Window window;        // What is taken from the source, and at which size.
    Size size;
    int first_frame = 0;
    int frames = 1;
  };

  Source& source();
  Recipe Plan(const Task& task);
  void Announce(const Task& task);
  Swatch WholeSwatch();
  std::optional<Output> ResizeAsPlanes(const Task& task, const Recipe& recipe);

  const Context& context_;
  const std::span<const Task> tasks_;
  std::optional<Source> source_;
  std::vector<double> scales_;  // Of each task; 0 for all but resizes.
};

}  // namespace manx::media::encoder
