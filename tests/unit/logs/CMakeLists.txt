cled_tests(logs-tests SOURCES records_test.cc timeline_test.cc USES cled_report TBB::tbb ZLIB::ZLIB)
