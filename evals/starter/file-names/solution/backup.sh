#!/bin/sh
# Usage: backup.sh FROM TO. Copies each .txt file in FROM to TO, with .bak after its name.
mkdir -p "$2"
for file in "$1"/*.txt; do
    [ ! -e "$file" ] || cp "$file" "$2/$(basename "$file").bak"
done
