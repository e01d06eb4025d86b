# cled serve --config cled.yaml
# SIGHUP reads it again. docs/fleet.md describes every name.
version: 1
pools:
  - name: chat
    models: [llama-70b]
    backend: vllm
    probe_every: 10
    upstreams:
      - {name: gpu-1, url: "http://gpu-1:8000"}
      - {name: gpu-2, url: "http://gpu-2:8000"}
      - {name: gpu-3, url: "http://gpu-3:8000"}
  # With no models, it serves all the others.
  - name: small
    backend: llama.cpp
    upstreams:
      - {name: cpu-1, url: "http://cpu-1:8080"}
    fallbacks:
      - {name: cpu-2, url: "http://cpu-2:8080", client_key: true}
