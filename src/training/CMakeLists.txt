cled_layer(training
  SOURCES
    calibration.cc dataset.cc evaluation.cc recalibration.cc scores.cc split.cc train.cc warnings.cc
    windows.cc
  USES cled_detector cled_logs LINKS TBB::tbb)
