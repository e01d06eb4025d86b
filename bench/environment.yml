# The peers and references that bench/ runs beside cled:
#   micromamba create -n cled-bench -f bench/environment.yml && micromamba activate cled-bench
name: cled-bench
channels: [conda-forge]
dependencies:
  - python=3.11
  - nltk=3.8.1 # The last that reads this nltk_data.
  - nltk_data
  - protobuf
  - pytorch-cpu
  - rouge-score
  - sacrebleu
  - sacremoses
  - scikit-learn
  - sentencepiece
  - pip
  - pip:
      - transformers==5.27.1
