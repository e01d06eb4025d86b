#pragma once

#include <deque>

#include "guard/actions.h"

// What a guard tells its pool.
namespace cled::serving {

// Once the attempt has answered.
void note_head(Context& context, const Attempt& attempt);

// Once the request is over.
void note_account(Context& context, const Account& account, std::deque<Attempt>& attempts,
                  Attempt& delivered);

}  // namespace cled::serving
