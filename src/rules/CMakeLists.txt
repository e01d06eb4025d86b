cled_layer(rules SOURCES exact_loop.cc novelty.cc rules.cc USES cled_text)
