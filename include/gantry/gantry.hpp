#pragma once

#include <gantry/abi/pack.hpp>
#include <gantry/check/verify.hpp>
#include <gantry/driver/buffer.hpp>
#include <gantry/driver/event.hpp>
#include <gantry/driver/pitched_buffer.hpp>
#include <gantry/jit/compile.hpp>
#include <gantry/jit/link.hpp>
#include <gantry/launch/batch.hpp>
#include <gantry/launch/module.hpp>
