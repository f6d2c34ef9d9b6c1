name: release

on:
  push:
    tags: ["v*"]
  # Builds and tries the binaries, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runners, so that the binaries need the oldest glibc.
          - {os: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-15, target: aarch64-apple-darwin}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      NAME: autoknit-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build with the oldest Rust that is supported
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          pip install 'maturin>=1.9,<2'
          cd packaging
          RUSTUP_TOOLCHAIN="$version" maturin build --release --out ..
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$(target/release/autoknit --version)" = "autoknit ${GITHUB_REF_NAME#v}"
      - name: Pack
        run: |
          mkdir -p "$NAME/completions"
          cp -R target/release/autoknit README.md LICENSE docs skills "$NAME"
          "$NAME/autoknit" completions bash > "$NAME/completions/autoknit.bash"
          "$NAME/autoknit" completions zsh > "$NAME/completions/_autoknit"
          "$NAME/autoknit" completions fish > "$NAME/completions/autoknit.fish"
          tar -czf "$NAME.tar.gz" "$NAME"
      - name: Run the demo from the archive, with an empty home
        run: |
          place=$(mktemp -d)
          tar -xzf "$NAME.tar.gz" -C "$place"
          cd "$place"
          mkdir home
          HOME="$place/home" "$NAME/autoknit" demo
      - name: Run the demo from the wheel, with an empty home
        run: .ci/try-wheel ./*.whl demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: |
            ${{ env.NAME }}.tar.gz
            *.whl
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Publish the archives and wheels, their checksums and the schemas
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          tar -xzf autoknit-x86_64-unknown-linux-gnu.tar.gz
          for format in task settings; do
            autoknit-x86_64-unknown-linux-gnu/autoknit schema "$format" > "$format.schema.json"
          done
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.whl ./*.schema.json SHA256SUMS
