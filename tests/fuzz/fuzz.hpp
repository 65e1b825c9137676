#pragma once

#include <cstdint>
#include <string>

/// libFuzzer's name for a target. Any input must be taken, or refused with an `InputError`.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

inline std::string as_text(const std::uint8_t* data, std::size_t size) { return {data, data + size}; }
