#!/bin/sh
set -eu
mkdir -p 'my notes' empty
echo one >'my notes/a  b.txt'
echo two >'my notes/c.md'
sh backup.sh 'my notes' 'the copy'
[ "$(ls 'the copy')" = 'a  b.txt.bak' ]
[ "$(cat 'the copy/a  b.txt.bak')" = one ]
sh backup.sh empty none
[ -z "$(ls none)" ]
