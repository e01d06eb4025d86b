cled_layer(cli/fleet
  SOURCES config_file.cc probe.cc serve.cc
  USES cled_cli_guard cled_proxy_server LINKS TBB::tbb yaml-cpp)
