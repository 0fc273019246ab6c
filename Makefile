MODEL ?= HuggingFaceTB/SmolLM2-1.7B-Instruct
PYTHON ?= python3
BIN := .venv/bin
DEMO := logs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/inspect eval authority_medqa --model hf/$(MODEL:hf/%=%) -T dataset=sample --limit 60 --log-dir $(DEMO)
	$(BIN)/inspect-authority report $(DEMO)

test: install
	$(BIN)/pytest --quiet

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/inspect-evals-lint --all --output-format github
