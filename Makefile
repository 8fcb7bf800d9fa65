PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint model

demo: $(INSTALLED)
	$(BIN)/lexray label examples/fictional-tenancy-appeal.txt
	@echo
	rm -rf out/demo
	$(BIN)/lexray label 'examples/*.txt' --out out/demo

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Rebuilds the bundled model. docs/model-card.md says what DATA must hold.
model: $(INSTALLED)
	@test -n "$(DATA)" || { echo "Give the data folder: make model DATA=path"; exit 2; }
	$(BIN)/lexray roles pretrain "$(DATA)/archive" --out out/vectors --replace
	$(BIN)/lexray roles train "$(DATA)/roles/uk" "$(DATA)/roles/india" "$(DATA)/roles/build" \
		--vectors out/vectors --out marro/bundled --replace

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
