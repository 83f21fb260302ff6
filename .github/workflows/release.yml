name: release

on:
  push:
    tags: ["v*"]

jobs:
  archive:
    strategy:
      matrix:
        # On Linux, the binary needs a glibc no older than the builder's.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes clang llvm
      - if: runner.os == 'macOS'
        run: brew install llvm
      - run: rustup update stable
      - run: tar -xzf "$(scripts/package)" -C "$RUNNER_TEMP" --strip-components 1
        env:
          # The binary fetches its siblings from here, for a remote of another platform.
          PINION_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - run: '"$RUNNER_TEMP/bin/pinion" demo'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*.tar.gz

  publish:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: sed -i "s|^release=$|release=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME|" install.sh
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS install.sh
        env:
          GH_TOKEN: ${{ github.token }}
