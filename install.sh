#!/bin/sh
# Installs a release of pinion in $PINION_PREFIX, or in ~/.local.
# Usage: install.sh [URL], where URL is the folder that holds a release's archives and its SHA256SUMS.
set -eu

# The release workflow writes each release's own address here.
release=

fail() {
    echo "$*" >&2
    exit 1
}

download() {
    curl --fail --silent --show-error --location --proto-redir =https --retry 2 --output "$work/$1" "$release/$1" ||
        fail "$release/$1 could not be downloaded. Check the address and your connection."
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# All work is in a function, so that a download of this script which is cut short does nothing.
main() {
    release=${1:-$release}
    release=${release%/}
    [ -n "$release" ] || fail "Name the release: install.sh https://HOST/PATH"
    # The checksums come from the same place as the archive, so the way there has to be safe.
    echo "$release" | grep -Eq '^(https://|http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/|$))' ||
        fail "$release is not an HTTPS address. Use one that begins with https://."
    command -v curl >/dev/null || fail "This script needs curl. Install it."
    prefix=${PINION_PREFIX:-$HOME/.local}
    platform=$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

    # The work folder is in the prefix, so that the binary gets to its place by one rename.
    mkdir -p "$prefix/bin" "$prefix/share" && work=$(mktemp -d "$prefix/bin/.pinion-install-XXXXXX") ||
        fail "$prefix cannot be written. Set PINION_PREFIX to a folder of your own."
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM

    download SHA256SUMS
    entry=$(tr -d '\r' <"$work/SHA256SUMS" | grep -E -m 1 "^[0-9a-f]{64} [ *]pinion-[0-9A-Za-z.+-]+-$platform\.tar\.gz$") ||
        fail "This release has no archive for $platform. Build pinion from its source."
    archive=${entry##*[ *]}
    download "$archive"
    [ "$(sha256 <"$work/$archive")" = "${entry%% *}" ] ||
        fail "$archive does not match its checksum, so nothing was installed. Try again."
    tar -xzof "$work/$archive" -C "$work" --strip-components 1
    version=$("$work/bin/pinion" --version) ||
        fail "This build does not run here, so nothing was installed. Build pinion from its source."

    cp -R "$work/share/." "$prefix/share"
    mv -f "$work/bin/pinion" "$prefix/bin/pinion"
    echo "Installed $version as $prefix/bin/pinion."
    case :$PATH: in
    *":$prefix/bin:"*) ;;
    *) echo "To run it by name, add $prefix/bin to your PATH." ;;
    esac
}

main "$@"
