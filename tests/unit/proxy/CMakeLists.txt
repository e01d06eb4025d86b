cled_tests(proxy-tests
  SOURCES evidence_test.cc judge_test.cc library_guard_test.cc policy_test.cc USES cled_guard)
cled_tests(health-tests SOURCES monitor_test.cc USES cled_base cled_health)
