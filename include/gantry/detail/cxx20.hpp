#pragma once

// A missing file ends the compilation at once. After an #error, hundreds more would follow.
#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#include "Gantry needs C++20, so compile with -std=c++20 or later"
#endif
