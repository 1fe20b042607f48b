// shoal.h, with its functions exported.
#pragma once

#include "binding/abi.hpp"

#pragma GCC visibility push(default)
#include <shoal.h>
#pragma GCC visibility pop
