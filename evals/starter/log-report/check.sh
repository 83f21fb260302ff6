#!/bin/sh
set -eu
for line in '/b 500' '/a 503' '/500 404' '/c?x=1 500' '/c?x=2 599' '/b 200'; do
    echo "2026-01-05T10:00:01Z GET $line 500ms"
done >other.log
[ "$(sh errors.sh other.log)" = "$(printf '2 /c\n1 /a\n1 /b')" ]
