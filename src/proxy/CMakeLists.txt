cled_layer(proxy
  SOURCES
    account.cc budgets.cc exchange.cc fleet.cc log.cc metrics.cc named_model.cc other_routes.cc
    own_routes.cc page.cc record_file.cc relay.cc request.cc server.cc session.cc spool.cc state.cc
    worker.cc
  USES cled_guard cled_http LINKS PkgConfig::prometheus)
cled_embed(page.cc src/proxy page.html)
