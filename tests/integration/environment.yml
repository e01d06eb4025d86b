# The real parts that `make test-integration` runs cled against.
channels: [conda-forge]
dependencies:
  - python=3.11
  - llama.cpp=9222=cpu*
  - pytorch-cpu=2.13
  - pip
  - uv
