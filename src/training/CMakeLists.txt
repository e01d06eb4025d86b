cled_layer(training
  SOURCES calibration.cc dataset.cc evaluation.cc scores.cc split.cc train.cc warnings.cc windows.cc
  USES cled_detector cled_logs LINKS TBB::tbb)
