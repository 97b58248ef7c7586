PYTHON ?= python3
VENV := .venv
SCRIPTS := bin/aclib .ci/run $(wildcard recipes/*/*.sh egs/*.sh)

.PHONY: install demo test bench lint format docs clean

install: $(VENV)/.installed

demo: $(VENV)/.installed
	$(VENV)/bin/aclib recipe demo

# The tests start hundreds of stages, which would each compile their modules anew.
test: $(VENV)/.installed-dev
	env -u PYTHONDONTWRITEBYTECODE $(VENV)/bin/pytest -q -n auto --dist worksteal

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
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg setup.py | $(VENV)/bin/python
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: setup.cfg setup.py | $(VENV)/bin/python
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $(VENV)/.installed $@
