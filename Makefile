PYTHON ?= python3
VENV := .venv
SCRIPTS := bin/aclib .ci/run $(wildcard recipes/*/*.sh egs/*.sh)
UV := .venv-uv/bin/uv
# The versions in constraints.txt hold for the libraries, and for the tools that build them.
PIP_INSTALL := $(VENV)/bin/pip install -qq --constraint constraints.txt --build-constraint constraints.txt

# The tests start hundreds of stages, which would each compile their modules anew.
# Files and options for pytest go in PYTEST_ARGS, as in `make test PYTEST_ARGS="tests/io -n 0"`.
pytest_in = env -u PYTHONDONTWRITEBYTECODE $(1)/bin/pytest -q -n auto --dist worksteal $(PYTEST_ARGS)

.PHONY: install demo test test-latest test-oldest constraints bench lint format docs clean

install: $(VENV)/.installed

demo: $(VENV)/.installed
	$(VENV)/bin/aclib recipe demo

test: $(VENV)/.installed-dev
	$(call pytest_in,$(VENV))

# With what `pip install .` would get today, in a new environment of $(PYTHON).
test-latest: $(UV)
	$(PYTHON) -m venv --clear .venv-latest
	$(UV) pip install --quiet --python .venv-latest --upgrade --editable '.[dev]'
	$(call pytest_in,.venv-latest)

# With the lower bounds in setup.cfg. Not all of them were built for a Python newer than 3.11.
test-oldest: $(UV)
	$(PYTHON) -m venv --clear .venv-oldest
	$(UV) pip compile --quiet --python .venv-oldest --resolution lowest-direct --no-deps \
		--extra cluster --extra onnx setup.cfg --output-file .venv-oldest/bounds.txt
	$(UV) pip install --quiet --python .venv-oldest --constraint .venv-oldest/bounds.txt --editable '.[dev]'
	$(call pytest_in,.venv-oldest)

# Moves constraints.txt to the newest versions, for every platform and every Python from 3.11. Then run `make test`.
constraints: $(UV)
	echo pip | $(UV) pip compile --quiet --upgrade --universal --python-version 3.11.4 --extra dev setup.cfg - \
		--no-annotate --custom-compile-command 'make constraints' --output-file constraints.txt

# Options go in BENCH; see benchmarks/run.py --help.
bench: $(VENV)/.installed-dev
	$(VENV)/bin/pip install --quiet torch
	env -u PYTHONDONTWRITEBYTECODE $(VENV)/bin/python benchmarks/run.py $(BENCH)

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)

format: $(VENV)/.installed-dev
	$(VENV)/bin/ruff format .
	$(VENV)/bin/ruff check --fix .

docs: $(VENV)/.installed
	$(VENV)/bin/python docs/make_commands.py > docs/commands.md

clean:
	rm -rf $(VENV) .venv-latest .venv-oldest .venv-uv build dist *.egg-info

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# Python's own pip may be too old to constrain a build.
$(VENV)/.pip: constraints.txt | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt pip
	touch $@

$(VENV)/.installed: setup.cfg setup.py $(VENV)/.pip
	$(PIP_INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: setup.cfg setup.py $(VENV)/.pip
	$(PIP_INSTALL) --editable '.[dev]'
	touch $(VENV)/.installed $@

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet uv
