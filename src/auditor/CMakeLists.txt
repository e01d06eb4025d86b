cled_layer(auditor SOURCES auditor.cc USES cled_audit cled_logs LINKS cled_http)
