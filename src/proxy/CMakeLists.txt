cled_layer(proxy/wire
  SOURCES
    as_chat.cc chat.cc chat_writer.cc event.cc format.cc framer.cc llama.cc messages.cc
    messages_writer.cc ollama.cc question.cc responses.cc responses_writer.cc writer.cc
  USES cled_records)

cled_layer(proxy/judge
  SOURCES answer.cc form.cc hold.cc reading.cc seam.cc text.cc
  USES cled_detector cled_proxy_wire)

cled_layer(proxy/http
  SOURCES
    call.cc client.cc connections.cc fetcher.cc inflater.cc message.cc parser.cc socket.cc trust.cc
  USES cled_base Boost::url OpenSSL::SSL LINKS ZLIB::ZLIB)

# GCC 12 warns wrongly of coroutine frames in a unity build, and of std::string's own code.
target_compile_options(cled_proxy_http PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_compile_options(cled_proxy_wire PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

cled_layer(proxy/policy
  SOURCES
    budgets.cc bypass.cc continuation.cc draft.cc fixed_outputs.cc health.cc keys.cc recent.cc repair.cc
    rerun_cap.cc resumed_responses.cc routing.cc sender.cc stock_replies.cc upstream.cc
  USES cled_health cled_proxy_http cled_proxy_judge)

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
