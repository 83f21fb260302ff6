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
        fail "Cannot download $release/$1. Check the URL and your connection."
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# All work is in a function, so that a download of this script which is cut short does nothing.
main() {
    release=${1:-$release}
    release=${release%/}
    [ -n "$release" ] || fail "No release URL given. Usage: install.sh https://HOST/PATH"
    # The checksums come from the same place as the archive, so the way there has to be safe.
    echo "$release" | grep -Eq '^(https://|http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/|$))' ||
        fail "$release is not an HTTPS URL. Use one that starts with https://."
    command -v curl >/dev/null || fail "curl is required. Install it and try again."
    prefix=${PINION_PREFIX:-$HOME/.local}
    # pinion sets PINION_PLATFORM to get the binary for a remote, which need not run here.
    platform=${PINION_PLATFORM:-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')}

    # The work folder is in the prefix, so that the binary gets to its place by one rename.
    mkdir -p "$prefix/bin" "$prefix/share" && work=$(mktemp -d "$prefix/bin/.pinion-install-XXXXXX") ||
        fail "Cannot write to $prefix. Set PINION_PREFIX to a writable folder."
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM

    download SHA256SUMS
    entry=$(tr -d '\r' <"$work/SHA256SUMS" | grep -E -m 1 "^[0-9a-f]{64} [ *]pinion-[0-9A-Za-z.+-]+-$platform\.tar\.gz$") ||
        fail "This release has no archive for $platform. Build pinion from source."
    archive=${entry##*[ *]}
    download "$archive"
    [ "$(sha256 <"$work/$archive")" = "${entry%% *}" ] ||
        fail "$archive does not match its checksum, so nothing was installed. Try again."
    tar -xzof "$work/$archive" -C "$work" --strip-components 1
    version="pinion for $platform"
    [ -n "${PINION_PLATFORM:-}" ] || version=$("$work/bin/pinion" --version) ||
        fail "This build does not run on this machine, so nothing was installed. Build pinion from source."

    cp -R "$work/share/." "$prefix/share"
    mv -f "$work/bin/pinion" "$prefix/bin/pinion"
    echo "Installed $version as $prefix/bin/pinion."
    case :$PATH: in
    *":$prefix/bin:"*) ;;
    *) echo "Add $prefix/bin to your PATH to run pinion." ;;
    esac
}

main "$@"
