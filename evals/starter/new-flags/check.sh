#!/bin/sh
set -eu
echo 'b b A a A a c b' >input.txt
[ "$(python3 words.py input.txt | xargs)" = '3 b 2 A 2 a 1 c' ]
[ "$(python3 words.py input.txt --top 1)" = '3 b' ]
[ "$(python3 words.py --ignore-case --top 2 input.txt | xargs)" = '4 a 3 b' ]
