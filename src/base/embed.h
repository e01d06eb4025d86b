#pragma once

// Defines the byte arrays `symbol` and `symbol`_end around a file of the project. The assembler
// places it in read-only pages, so start-up pays nothing for it. See cled_embed() in CMake.
#define CLED_EMBED(symbol, file)                                                          \
  asm(".pushsection .rodata\n.balign 64\n" #symbol ":\n.incbin \"" CLED_EMBED_FOLDER file \
      "\"\n" #symbol "_end:\n.popsection");                                               \
  extern "C" __attribute__((visibility("hidden"))) const char symbol[], symbol##_end[]  // NOLINT
