cled_layer(detector
  SOURCES
    body.cc builtin.cc dependencies.cc detector.cc file.cc guard.cc ignored.cc reasons.cc stream.cc
    watch.cc window_reasons.cc
  USES cled_features cled_forest cled_rules LINKS ZLIB::ZLIB)
cled_embed(builtin.cc models default.cled paper.cled)
