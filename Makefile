PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: serve test lint bench openapi pins

serve: $(VENV)/requirements.done
	$(BIN)/perceptron serve $(ARGS)

test: $(VENV)/requirements-dev.done
	$(BIN)/pytest -n 2 -m "not install" $(ARGS)

lint: $(VENV)/requirements-dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/requirements-dev.done
	$(BIN)/python -m benchmarks $(ARGS)

openapi: $(VENV)/requirements.done
	$(BIN)/python -m service.openapi

# Needs uv. The files hold versions alone, so they work with any package index.
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate --no-header
pins:
	$(PIN) --all-extras --group dev -o requirements-dev.txt
	$(PIN) --extra onnx --extra postgres --extra sources --constraints requirements-dev.txt -o requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.done: %.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $< -e .
	touch $@
