#!/bin/sh
set -eu
PYTHONPATH=. python3 -B "$(dirname "$0")/test_hidden.py"
