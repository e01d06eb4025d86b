cled_layer(http
  SOURCES
    call.cc calls.cc client.cc connections.cc inflater.cc loop.cc parser.cc socket.cc trust.cc
  USES cled_calls OpenSSL::SSL LINKS ZLIB::ZLIB)
