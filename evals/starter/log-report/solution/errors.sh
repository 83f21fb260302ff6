#!/bin/sh
awk '$4 >= 500 { sub(/\?.*/, "", $3); count[$3]++ } END { for (path in count) print count[path], path }' "$1" |
    sort -k1,1nr -k2
