cled_layer(verify SOURCES evidence.cc)
