PYTHON ?= python3
BIN := .venv/bin
# pip compiles what it copies, but not an editable install, and the hook has no time to do it on every call.
COMPILE := $(BIN)/python -m compileall -q src
DEMO := coin_flip,complex_arithmetic,countdown,game_of_life_halting,jugs,number_sorting,syllogism

# uv compiles nothing. Were no bytecode kept, each process that a test starts would compile PyTorch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/.demo
	$(BIN)/rewardproof audit reasoning-gym:$(DEMO) --out out/demo --fail-on never

# One worker more than two cores, since many tests wait for a deadline or a server.
test: lint
	$(BIN)/pytest -q -n 3 --dist worksteal

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[gym]'
	$(COMPILE)
	touch $@

# uv is several times quicker than pip, but does not read pip's settings, such as a mirror.
.venv/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile torch==2.13.0 uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -e '.[all,dev]' || $(BIN)/pip install --quiet -e '.[all,dev]'
	$(COMPILE)
	touch $@ .venv/.demo
