#pragma once

#include <future>
#include <memory>
#include <utility>

namespace manx {

// Gives `start` a callback, and waits for the value that it is called with: once, on any thread. Not for event loops.
template <typename T, typename Start>
T AwaitCallback(Start start) {
  // Shared, since the waiter may return while the other thread is still inside set_value().
  const auto outcome = std::make_shared<std::promise<T>>();
  std::future<T> future = outcome->get_future();
  start([outcome](T value) { outcome->set_value(std::move(value)); });
  return future.get();
}

}  // namespace manx
