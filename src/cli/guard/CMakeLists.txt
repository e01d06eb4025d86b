cled_layer(cli/guard
  SOURCES
    calibrate.cc check.cc eval.cc features.cc options.cc report.cc reporting.cc sorting.cc train.cc
    verify.cc
  USES cled_auditor cled_cli_common cled_report cled_training LINKS TBB::tbb)
