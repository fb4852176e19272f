#pragma once

#include <span>

#include "media/steps/robot.h"

namespace manx::media {

std::span<const Robot> AllRobots();

}  // namespace manx::media
