cled_layer(lexicon_training SOURCES classes.cc counter.cc USES cled_text)
