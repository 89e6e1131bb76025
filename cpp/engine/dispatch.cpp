#include <cstdlib>

#include "engine/engine.hpp"
#include "platform/system.hpp"

namespace krigo {

extern const Engine baseline_engine, avx2_engine, avx512_engine;

std::vector<const Engine*> available_engines() {
    std::vector<const Engine*> engines;
#ifdef KRIGO_X86
    const auto [avx2, avx512] = system::extensions();
    if (avx512) engines.push_back(&avx512_engine);
    if (avx2) engines.push_back(&avx2_engine);
#endif
    engines.push_back(&baseline_engine);
    return engines;
}

const Engine& engine() {
    static const Engine& chosen = []() -> const Engine& {
        const char* wanted = std::getenv("KRIGO_ISA");
        std::string names;
        for (const Engine* candidate : available_engines()) {
            if (wanted == nullptr || *wanted == '\0' || candidate->name == wanted)
                return *candidate;
            names += (names.empty() ? "" : ", ") + std::string(candidate->name);
        }
        throw std::invalid_argument("KRIGO_ISA is '" + std::string(wanted) +
                                    "', but this processor runs only: " + names + ".");
    }();
    return chosen;
}

} // namespace krigo
