#!/bin/sh
# Installs lipbook into .venv, for the Makefile: sh install.sh PYTHON REQUIREMENT
# A .venv that this run made is removed if the install fails. Any other is never removed.
set -eu
python=$1
requirement=$2
unfinished=.venv/unfinished
another_python="make PYTHON=python3.13"

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# The range is that of `requires-python` in pyproject.toml.
is_supported() {
  "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] < (3, 16))' 2>/dev/null
}

version_of() {
  "$1" --version 2>/dev/null || echo "missing or broken"
}

if [ -e "$unfinished" ]; then # the run that made it was killed before it could clean up
  fail "An earlier install into .venv never finished. Remove that folder, and try again."
elif [ -e .venv ] || [ -L .venv ]; then
  is_supported .venv/bin/python || fail \
    "lipbook needs Python 3.11 to 3.15, and the one in .venv is $(version_of .venv/bin/python)." \
    "Move or remove that folder, and try again."
  [ -e .venv/bin/pip ] || .venv/bin/python -m ensurepip --default-pip >/dev/null
else
  is_supported "$python" || fail \
    "lipbook needs Python 3.11 to 3.15, and $python is $(version_of "$python")." \
    "Install one of those and name it, as in: $another_python"
  mkdir .venv
  trap 'rm -rf .venv' EXIT
  trap 'exit 1' HUP INT TERM
  touch "$unfinished"
  "$python" -m venv .venv
fi

# With wheels alone, pip needs no compiler, and gives an older Mac the last versions made for it.
echo "Installing lipbook into .venv, with $(version_of .venv/bin/python)"
.venv/bin/python -m pip install --quiet --only-binary=:all: --editable "$requirement" || fail \
  "The install failed. If pip found no version of a library, and the network is up, then that" \
  "library has no wheel for this Python here. Python 3.13 suits the most machines, older Macs" \
  "among them. To use it, move any .venv away and run: $another_python"

trap - EXIT
rm -f "$unfinished"
