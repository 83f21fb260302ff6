#!/bin/sh
failed=0
expect() {
    want=$1
    shift
    got=$(sh median.sh "$@")
    if [ "$got" = "$want" ]; then
        echo "ok      median of $* is $want"
    else
        echo "FAILED  median of $* should be $want, got $got"
        failed=1
    fi
}
expect 2 3 1 2
expect 9 10 9 8
expect 20 3 100 20
exit $failed
