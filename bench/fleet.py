"""Pools and probes. The arguments pick parts, and with none all run."""

import sys

import fleet_checks
import fleet_faults
import fleet_load
import fleet_replay

PARTS = {
    "faults": fleet_faults.with_probes,
    "text": fleet_faults.with_text_alone,
    "healthy": fleet_faults.healthy,
    "distances": fleet_faults.distances,
    "checks": fleet_checks.checks,
    "tools": fleet_checks.tools,
    "replay": fleet_replay.replay,
    "streams": fleet_load.streams,
    "stalls": fleet_load.stalls,
    "memory": fleet_load.memory,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"No part is called {unknown.pop()}; choose among {', '.join(PARTS)}.")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
