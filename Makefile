# `make demo` and `make test` each set up what they need in $(VENV).
# For the other ROS release: make test DISTRO=jazzy VENV=.venv-jazzy
PYTHON ?= python3
DISTRO ?= kilted
VENV ?= .venv
JOBS ?= 2

PREFIX := $(abspath $(VENV))
BIN := $(PREFIX)/bin
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check
PYTEST := "$(BIN)/python" -m pytest

# A sourced ROS must not mix with the wheels, and nothing here may reach a robot.
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH RMW_IMPLEMENTATION
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-offline test-install compile lint benchmark venv

demo: venv
	"$(BIN)/gyro-denoise" demo

# The node tests come last: each runs several processes against the clock.
test: $(VENV)/.test-tools compile
	$(MAKE) --jobs=$(JOBS) --output-sync --no-print-directory test-offline lint test-install
	$(PYTEST) test/nodes --numprocesses=$(JOBS)

test-offline: $(VENV)/.test-tools
	OMP_NUM_THREADS=1 $(PYTEST) --ignore=test/nodes --numprocesses=$(JOBS) --dist=loadfile

test-install: $(VENV)/.test-tools
	$(PYTEST) -m install test/test_install.py

compile: venv
	"$(BIN)/gyro-denoise" compile

lint: $(VENV)/.test-tools
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

benchmark: $(VENV)/.test-tools
	"$(BIN)/python" benchmarks/run.py

venv: $(VENV)/.package

# Generates a package of tools/: the types that no wheel has.
define generate
cmake -S tools/$(1) -B $(VENV)/$(1) -Wno-dev -DBUILD_TESTING=OFF \
	-DCMAKE_PREFIX_PATH="$(PREFIX)" -DCMAKE_INSTALL_PREFIX="$(PREFIX)" \
	-DPython3_EXECUTABLE="$(BIN)/python" > $(VENV)/$(1).log
cmake --build $(VENV)/$(1) --parallel $(JOBS) --target install >> $(VENV)/$(1).log
endef

$(VENV)/.ros: tools/$(DISTRO).txt tools/interfaces.cmake
	@echo "Installing ROS 2 $(DISTRO) into $(VENV), and generating tf2_msgs."
	$(PYTHON) -m venv $(VENV)
	$(PIP) --requirement $<
	$(call generate,tf2_msgs)
	touch $@

$(VENV)/.package: $(VENV)/.ros setup.py gyro_denoise_ros/requirements.txt
	$(PIP) --editable .
	touch $@

$(VENV)/.test-tools: $(VENV)/.package tools/test.txt
	$(PIP) --requirement tools/test.txt --editable ".[train,cluster,test]"
	$(call generate,geographic_msgs)
	$(call generate,robot_localization)
	touch $@
