PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Tests start Python thousands of times, and many containers forbid it to keep what it compiles.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3 --dist loadfile
PROGRAM := $(BIN)/python -m tests.rig.programs
CARGO := $(BIN)/python -m tests.rig.rust
WITH_NODE := PATH="$$(dirname "$$($(PROGRAM) node)"):$$PATH"

.PHONY: demo test smoke test-all overnight lint lint-python lint-typescript lint-rust bench soak fuzz generate freeze setup clean

demo: $(READY)  ## Run the main job: a team on two hosts, two crashes, nothing lost
	$(BIN)/roger demo

test: lint  ## Linters, type checkers and the tests
	$(PROGRAM) node tmux git pi >/dev/null
	$(PYTEST) -m "not extended or representative"

smoke: $(READY)  ## A few cases on each real harness and in the browser
	$(PROGRAM) node tmux git pi claude claude-agent-sdk codex nostr-tools >/dev/null
	$(BIN)/python -m tests.rig.chromium >/dev/null
	$(PYTEST) -m smoke

test-all: lint  ## Every test, with those that take long or need large programs
	$(PROGRAM) node tmux git pi pi-oldest claude claude-agent-sdk claude-older codex copilot qwen gemini nostr-tools welshman >/dev/null
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[echoes]'
	$(BIN)/python -m tests.rig.echo_model >/dev/null
	$(CARGO) build --quiet --all-targets
	$(PYTEST)

overnight: $(READY)  ## A night of 200 jobs for real harnesses on two hosts, through kills, a partition and a restart
	$(PROGRAM) node tmux git pi claude codex >/dev/null
	$(BIN)/pytest tests/overnight

lint: $(READY)  ## Side by side, since on a new machine two of them mostly wait for downloads
	@$(MAKE) --no-print-directory -j3 lint-rust lint-typescript lint-python

lint-python: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-typescript: $(READY)
	$(PROGRAM) pi opencode-plugin tsc biome >/dev/null
	$(WITH_NODE) "$$($(PROGRAM) tsc)" --project adapters
	$(WITH_NODE) "$$($(PROGRAM) tsc)" --project coordinator/roger_coordinator/web
	$(WITH_NODE) "$$($(PROGRAM) biome)" check --error-on-warnings adapters/roger_wilco coordinator/roger_coordinator/web

lint-rust: $(READY)
	$(CARGO) fmt --check
	$(CARGO) clippy --quiet --all-targets -- -D warnings
	$(CARGO) clippy --quiet --test fleet -- -D warnings

bench: $(READY)  ## Speed and scale. PARTS="latency rest" picks, BESIDE=COMMIT compares, and SIZE=quick is for tuning
	PYTHONPATH=ops $(BIN)/python -m benchmarks --size $(or $(SIZE),full) $(if $(BESIDE),--beside $(BESIDE)) $(PARTS)

soak: $(READY)  ## 100,000 messages through at least 700 faults; SEED= deals the same faults again
	$(BIN)/python -m tests.faults.soak $(if $(SEED),--seed $(SEED))

fuzz: $(READY)  ## The parsers under a coverage-guided fuzzer, on Linux. EACH is the seconds for each of them
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[fuzz]'
	$(BIN)/python -m tests.hostile.fuzz $(EACH)

generate: $(READY)  ## Rewrite the files that follow from the contract
	$(BIN)/python -m roger_ops.generate

freeze: $(READY)  ## Keep today's stored formats and public surface as those of RELEASE=
	$(BIN)/python -m tests.releases.freeze $(RELEASE)

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q contract coordinator hostd adapters ops  # as a wheel's install does
	@touch $@

clean:
	rm -rf .venv .tools .mypy_cache .ruff_cache .pytest_cache .fuzz .hypothesis .import_linter_cache
	rm -rf $(addprefix adapters/rust/,target .cargo Cargo.lock)
