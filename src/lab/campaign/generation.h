#pragma once

#include <functional>
#include <optional>

#include "lab/campaign/subject.h"

namespace cled::lab {

// Generates for each input, in batches, and calls visit() in their order. An input runs under its
// own fault if it has one, and otherwise under `fault`, if there is one. Throws Error.
using VisitOutput =
    std::function<void(const Input& input, const Fault* fault, const Output& output)>;
void generate_each(const Subject& subject, const InputSource& source,
                   const std::optional<Fault>& fault, Injection injection,
                   const VisitOutput& visit);

}  // namespace cled::lab
