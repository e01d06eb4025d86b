cled_layer(backends
  SOURCES backend.cc continuation.cc draft.cc keys.cc target.cc upstream.cc
  USES cled_calls cled_wire)
