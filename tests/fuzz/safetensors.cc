#include "lab/runtime/checkpoint/safetensors.h"

#include <numeric>

#include "cled/error.h"
#include "fuzz/targets.h"

namespace cled::fuzz {

// The bytes are a header; 64 bytes of weights follow it.
void safetensors(std::string_view bytes) try {
  const std::uint64_t size = bytes.size();
  std::string file(reinterpret_cast<const char*>(&size), sizeof size);
  file = bytes.starts_with('{') ? file.append(bytes).append(64, '\x3f') : bytes;
  const lab::Safetensors weights(put_scratch_file(lab::kWeightsFile, file));
  for (const auto& [name, entry] : weights.entries()) {
    if (entry.type != "F32" && entry.type != "F16" && entry.type != "BF16") continue;
    const std::size_t count =
        std::accumulate(entry.shape.begin(), entry.shape.end(), 1UL, std::multiplies());
    require(entry.offset <= file.size() && count <= file.size() - entry.offset,
            "tensors lie in the file");
    std::vector<float> values(count);
    weights.read(name, 0, count, values.data());
  }
} catch (const Error&) {
}

}  // namespace cled::fuzz
