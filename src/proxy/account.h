#pragma once

#include "guard/actions.h"
#include "proxy/session.h"

// Tells the metrics, the log and the record files what a guard reports.
namespace cled::serving {

void report(Session& session, const Incident& incident);
void report(Session& session, const ClientRequest& request, const Account& account);

}  // namespace cled::serving
