#include "cli/fleet/commands.h"
#include "cli/guard/commands.h"

int main(int argc, char** argv) {
  using namespace cled::cli;
  return run_commands("cled", "Spots corrupted language-model output from the text alone.",
                      {{"check", define_check},
                       {"report", define_report},
                       {"verify", define_verify},
                       {"features", define_features},
                       {"train", define_train},
                       {"eval", define_eval},
                       {"calibrate", define_calibrate},
                       {"serve", define_serve},
                       {"probe", define_probe}},
                      argc, argv);
}
