# Each target sets up what it needs in .venv. constraints.txt pins the versions.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test weights

demo: .venv/core
	$(BIN)/wholeroom demo -o out

test: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# ASSETS is Sweet Home 3D's furniture folder, from Debian's sweethome3d-furniture. A stopped run resumes.
ASSETS ?= /usr/share/sweethome3d/furniture
WORK ?= build/weights
weights: .venv/all
	$(BIN)/wholeroom synth --rooms 1500 --views 4 --seed 1 --assets "$(ASSETS)" -o "$(WORK)/frames"
	$(BIN)/wholeroom synth --rooms 200 --views 1 --seed 2 --assets "$(ASSETS)" -o "$(WORK)/panoramas" \
		--camera panorama --sensor clean --sensor inpainted --sensor kinect
	$(BIN)/wholeroom train "$(WORK)/frames" "$(WORK)/panoramas" -o "$(WORK)/model"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[all]"
	touch $@ .venv/core
