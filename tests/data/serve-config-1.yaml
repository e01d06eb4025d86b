version: 1
pools:
  - name: chat
    models: [chat, chat-latest]
    backend: vllm
    probe_every: 10
    probe_model: m
    baseline: probe-baseline-1.json
    tolerance: 0.6
    upstreams:
      - {name: one, url: "http://127.0.0.1:8000", probe_key_env: KEY}
      - {name: two, url: "http://127.0.0.1:8000", probe_key_file: key}
    fallbacks:
      - {name: spare, url: "http://127.0.0.1:8000", backend: openai, model: m, key_file: key, client_key: false}
  - replica_header: X-Replica
    upstreams:
      - {name: balancer, url: "http://127.0.0.1:8000", key_env: KEY}
