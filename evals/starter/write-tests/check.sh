#!/bin/sh
set -eu
passes_with() {
    rm -rf __pycache__
    echo "def is_leap(year): return $1" >leap.py
    python3 -B -m unittest -q test_leap
}
passes_with 'year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)'
for mistake in 'year % 4 == 0' 'year % 4 == 0 and year % 100 != 0' 'year % 400 == 0' 'year % 100 != 0 or year % 400 == 0'; do
    if passes_with "$mistake" 2>/dev/null; then
        echo "The tests miss this mistake: $mistake"
        exit 1
    fi
done
