cled_tests(proxy-tests SOURCES judge_test.cc policy_test.cc USES cled_proxy_policy)
