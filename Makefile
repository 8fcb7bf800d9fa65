PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint model issue-model

demo: $(INSTALLED)
	$(BIN)/lexray label examples/fictional-tenancy-appeal.txt
	@echo
	rm -rf out/demo
	$(BIN)/lexray label 'examples/*.txt' --out out/demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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

issue-model: $(INSTALLED)
	$(BIN)/lexray issues fit lepec/starter/fictional-cases.json --out lepec/starter/model --replace \
		--config lepec/starter/config.json --note "The starter model was fitted on fictional, model-labelled pairs, half of them relevant, \
		so its probabilities run high on a long list. Take its order as a lead to check, not as advice."

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
