# The other machine's shell reads this from the stream. The client puts the values of the first line before it.
: "$build $version $flag $mark"
cache=${XDG_CACHE_HOME:-$HOME/.cache}
binary=$cache/pinion/remote/$build
if [ ! -x "$binary" ] && ! { [ "$HOME" ] && mkdir -p "${binary%/*}" && [ -w "${binary%/*}" ]; } 2>/dev/null; then
    cache=/tmp/pinion-$(id -u)
    binary=$cache/pinion/remote/$build
    (umask 077 && mkdir -p "${binary%/*}") || exit
    [ -O "$cache" ] || { echo "$cache belongs to another user. Remove it, or set a writable HOME." >&2 && exit 1; }
    export XDG_CACHE_HOME="$cache" PINION_AGENT_DIR="$cache/agent"
fi
copy=$binary.$$
while [ ! -x "$binary" ]; do
    case $(ldd --version 2>&1) in *musl*) library=-musl ;; *) library= ;; esac
    printf '\n%s missing %s-%s%s\n' "$mark" "$(uname -m)" "$(uname -s)" "$library"
    read -r size hash || exit
    if [ "$size" = none ]; then
        installed=$(command -v pinion) || installed=$HOME/.local/bin/pinion
        [ "$("$installed" "$flag" version 2>/dev/null </dev/null)" = "$version" ] || { echo "$mark absent" && exit 1; }
        cp "$installed" "$copy" && mv "$copy" "$binary" || exit
    else
        echo "$mark send"
        head -c "$size" >"$copy" && chmod 700 "$copy" || { rm -f "$copy" && exit 1; }
        "$copy" "$flag" install "$hash" "$binary" </dev/null || rm -f "$copy"
    fi
done
exec "$binary" "$flag" "$@"
