cled_layer(guard
  SOURCES
    asking.cc attempt.cc delivery.cc feedback.cc fixed_outputs.cc guard.cc memory.cc outlet.cc
    repair.cc stock_replies.cc
  USES cled_fleet)
