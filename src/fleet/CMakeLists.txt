cled_layer(fleet
  SOURCES checker.cc health.cc outliers.cc recent.cc routing.cc sender.cc survey.cc verifier.cc
  USES cled_audit cled_health cled_probes LINKS OpenSSL::Crypto)
