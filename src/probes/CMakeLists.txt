cled_layer(probes
  SOURCES baseline.cc checks.cc filler.cc fingerprint.cc prober.cc
  USES cled_backends cled_judge)
