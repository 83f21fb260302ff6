#!/bin/sh
# Prints the median of an odd number of integers.
middle=$((($# + 1) / 2))
printf '%s\n' "$@" | sort | sed -n "${middle}p"
