# The peers and references that bench/ runs beside cled:
#   micromamba create -n cled-bench -f bench/environment.yml && micromamba activate cled-bench
name: cled-bench
channels: [conda-forge]
dependencies:
  - python=3.11
  - nltk=3.8.1 # The last that reads this nltk_data.
  - nltk_data
  - protobuf
  - pytest # bench/logs.py borrows the tests' layouts.
  - pytorch-cpu
  - rouge-score
  - sacrebleu
  - sacremoses
  - scikit-learn
  - sentencepiece
  - pip
  - pip:
      - litellm[proxy]==1.103.10
      - pymupdf==1.28.2
      - pymupdf4llm==0.0.27
      - rdata==1.1.0
      - simurg==1.0.4
      - transformers==5.27.1
