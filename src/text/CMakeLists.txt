cled_layer(text
  SOURCES
    characters.cc json_strings.cc lexicon.cc pieces.cc scan.cc scripts.cc tagger.cc token_rules.cc
    tokenizer.cc
  USES cled_base LINKS PkgConfig::utf8proc)
cled_embed(lexicon.cc models lexicon.bin)
cled_digest(lexicon.cc CLED_DIGEST_OF_LEXICON models/lexicon.bin)
cled_embed(tagger.cc models tagger.bin)
