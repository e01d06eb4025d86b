#include <malloc.h>

#include "cli/lab/commands.h"

int main(int argc, char** argv) {
  using namespace cled::cli;
  // Every layer frees and allocates megabytes. Handing those back to the kernel costs page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_TOP_PAD, 64 << 20);
  mallopt(M_ARENA_MAX, 1);
  return run_commands("cled-lab",
                      "Injects faults into real language models, and records what they then say.",
                      {{"generate", define_generate},
                       {"inject", define_inject},
                       {"study", define_study},
                       {"merge", define_merge},
                       {"dataset", define_dataset},
                       {"score", define_score},
                       {"tensors", define_tensors},
                       {"tokenize", define_tokenize}},
                      argc, argv);
}
