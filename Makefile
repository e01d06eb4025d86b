# The everyday commands. CMakePresets.json defines the builds; try PRESET=sanitize.
PRESET ?= release
SHARED ?= ../shared
BUILD := $(if $(filter release,$(PRESET)),build,build/$(PRESET))
TREEBANK := $(SHARED)/data/pos/en_ewt-ud

PACKAGES := g++ cmake ninja-build pkg-config libcli11-dev libfmt-dev libtbb-dev libutf8proc-dev \
  rapidjson-dev zlib1g-dev libcurl4-openssl-dev libfp16-dev libhwy-dev libpcre2-dev \
  libsentencepiece-dev libssl-dev nlohmann-json3-dev liblinear-dev libkainjow-mustache-dev \
  gnuplot-nox libboost1.81-dev prometheus-cpp-dev
TEST_PACKAGES := libgmock-dev libgtest-dev librapidcheck-dev python3-venv openssl

.PHONY: all demo test tagger lexicon campaigns detectors clean
.NOTPARALLEL:

all:
	@scripts/install-packages $(PACKAGES)
	@cmake --preset $(PRESET) --log-level=WARNING >/dev/null
	cmake --build --preset $(PRESET) --parallel $(shell nproc)

# Status 1 is cled's word for "something is corrupted".
demo: all
	@echo; echo "Real model outputs: each id says whether a weight bit was flipped."; echo
	$(BUILD)/cled check examples/outputs.jsonl || test $$? = 1

test: all
	@scripts/install-packages $(TEST_PACKAGES)
	@cmake --preset $(PRESET) --log-level=WARNING -DCLED_TESTS=ON >/dev/null
	cmake --build --preset $(PRESET) --parallel $(shell nproc) --target test-programs
	ctest --preset $(PRESET) --parallel $(shell nproc)
	/usr/bin/python3 -m venv build/venv
	build/venv/bin/pip install --quiet -r tests/requirements.txt
	CLED_BUILD=$(BUILD) build/venv/bin/pytest --numprocesses $(shell nproc)

tagger: all
	cmake --build --preset $(PRESET) --target train-tagger
	$(BUILD)/train-tagger detectors/tagger.bin $(TREEBANK)-train.conllu.gz \
	  $(TREEBANK)-dev.conllu.gz $(TREEBANK)-test.conllu.gz

# The targets below need the environment of bench/environment.yml.
PYTHON := PYTHONPATH=detectors SHARED=$(SHARED) python3

lexicon: all
	cmake --build --preset $(PRESET) --target train-lexicon
	$(PYTHON) detectors/recipes.py lexicon

campaigns: all
	$(PYTHON) detectors/campaigns.py $(ARGS)

detectors: all
	$(PYTHON) detectors/recipes.py paper
	$(PYTHON) detectors/recipes.py default
	cmake --build --preset $(PRESET)

# `make bench-footprint` runs bench/footprint.py, and so on.
bench-%: all
	$(PYTHON) bench/$(subst -,_,$*).py $(ARGS)

clean:
	rm -rf build
