#!/usr/bin/env bash
# Gradescope runs this once, to build its image. It leaves the system's python3 as it is.
set -euo pipefail
cd "$(dirname "$0")"
[ -f requirements.txt ] || cd source

wanted=$(cat python-version.txt)
if ! "python$wanted" -m venv --clear venv 2>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
  python3 -m venv tools
  tools/bin/pip install uv
  UV_PYTHON_INSTALL_DIR=$PWD/pythons tools/bin/uv venv --clear --seed --python "$wanted" venv
fi
venv/bin/python -m pip install --quiet --requirement requirements.txt --constraint versions.txt
venv/bin/python -m compileall -q loopbook
