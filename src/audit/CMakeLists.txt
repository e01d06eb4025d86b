cled_layer(audit SOURCES audit.cc scorer.cc subject.cc USES cled_backends cled_verify)
