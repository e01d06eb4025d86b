cled_layer(judge
  SOURCES answer.cc form.cc hold.cc reading.cc seam.cc text.cc whole.cc
  USES cled_detector cled_wire)
