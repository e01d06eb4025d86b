cled_layer(cli/fleet SOURCES serve.cc USES cled_cli_guard cled_proxy_server LINKS TBB::tbb)
