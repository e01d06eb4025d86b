cled_tests(proxy-tests SOURCES policy_test.cc USES cled_proxy_policy)
