# Apart from environment.yml, since Ollama and llama.cpp ship clashing copies of ggml.
channels: [conda-forge]
dependencies:
  - ollama=0.24.0=cpu*
