#pragma once

#include <memory>
#include <string>

#include "load/generator/generator.h"

namespace manx::load {

// Hands a share of `plan` to the worker at `address`, which is HOST:PORT or a URL. Every error names the worker.
Result<std::unique_ptr<Generator>> MakeRemoteGenerator(const std::string& address, const std::string& key,
                                                       const Plan& plan, Share share, std::size_t threads);

}  // namespace manx::load
