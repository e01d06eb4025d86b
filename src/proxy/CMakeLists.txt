cled_layer(proxy/http
  SOURCES
    call.cc client.cc connections.cc fetcher.cc inflater.cc message.cc parser.cc socket.cc trust.cc
  USES cled_base Boost::url OpenSSL::SSL LINKS ZLIB::ZLIB)

# GCC 12 warns wrongly of coroutine frames in a unity build.
target_compile_options(cled_proxy_http PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

cled_layer(proxy/policy
  SOURCES
    budgets.cc bypass.cc continuation.cc draft.cc fixed_outputs.cc health.cc keys.cc recent.cc repair.cc
    rerun_cap.cc resumed_responses.cc routing.cc sender.cc stock_replies.cc upstream.cc
  USES cled_health cled_proxy_http cled_judge)

cled_layer(proxy/telemetry
  SOURCES log.cc metrics.cc record_file.cc spool.cc
  USES cled_proxy_policy LINKS PkgConfig::prometheus)

cled_layer(proxy/probe
  SOURCES baseline.cc fingerprint.cc prober.cc ruling.cc survey.cc watch.cc
  USES cled_proxy_telemetry)

cled_layer(proxy/server
  SOURCES
    account.cc attempt.cc exchange.cc fleet.cc inquiry.cc job.cc named_model.cc other_routes.cc outlet.cc
    own_routes.cc page.cc relay.cc request.cc rerun.cc server.cc session.cc state.cc worker.cc
  USES cled_proxy_probe)
cled_embed(server/page.cc src/proxy/server page.html)
