cled_tests(lab-tests
  SOURCES ../../fuzz/replay_test.cc faults_test.cc jinja_test.cc kernels_test.cc page_test.cc
    study_test.cc trials_test.cc
  USES cled_lab_study cled_page fuzz-targets PkgConfig::highway)
