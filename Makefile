# Each target installs what it needs into .venv. With ENV=active it uses the environment that
# is already active, such as the one from environment.yml.
PYTHON ?= python3
ifeq ($(ENV),active)
BIN =
READY =
else
BIN = .venv/bin/
READY = .venv/installed
endif
RUN = $(BIN)python -m

.PHONY: figures test test-full lint notebooks lab refit benchmark

figures: $(READY)
	$(RUN) fymdn reproduce --out build/notebooks -p figure_dir figures

# A process for each core, so none may start threads of its own. A notebook stays in one process.
PYTEST = OMP_NUM_THREADS=1 FYMDN_FIGURE_DIR="$(CURDIR)/build/test-figures" \
	$(RUN) pytest -n auto --dist loadfile

test: $(READY)
	$(PYTEST) -m "not full" --nbval-lax --nbval-current-env tests fymdn notebooks/*.ipynb

# Whole refits, and a part of each study.
test-full: $(READY)
	$(PYTEST) -m full tests

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(BIN)lint-imports --no-cache

# Refreshes the outputs stored in the notebooks, and their figures.
# Choose some with NOTEBOOKS=notebooks/03*.
NOTEBOOKS ?= notebooks/*.ipynb
notebooks: $(READY)
	FYMDN_FIGURE_DIR="$(CURDIR)/figures" TQDM_DISABLE=1 \
		$(RUN) nbconvert --to notebook --execute --inplace --CoalesceStreamsPreprocessor.enabled=True \
		--ExecutePreprocessor.record_timing=False $(NOTEBOOKS)

refit: $(READY)
	$(RUN) fymdn refit --out data/evaluation.npz

# Choose some parts with PARTS="scaling gpu".
benchmark: $(READY)
	$(RUN) benchmarks.run $(PARTS)

lab: $(READY)
	$(RUN) jupyterlab notebooks

.venv/installed: pyproject.toml .ci/pins.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint .ci/pins.txt --editable ".[test,lint,benchmark]"
	touch $@
