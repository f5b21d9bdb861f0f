name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, platform: linux-amd64 }
          - { runner: ubuntu-22.04-arm, platform: linux-arm64 }
          - { runner: macos-15-intel, platform: darwin-amd64 }
          - { runner: macos-15, platform: darwin-arm64 }
          - { runner: windows-latest, platform: windows-amd64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - name: Build, try and pack
        shell: bash
        env:
          PLATFORM: ${{ matrix.platform }}
          PROGRAM: clearance${{ matrix.suffix }}
        run: |
          cargo build --profile archive --locked --package clearance
          mkdir dist
          cp "target/archive/$PROGRAM" LICENSE README.md dist/
          "dist/$PROGRAM" check examples/shop/web.yaml --level restricted
          "dist/$PROGRAM" man --out dist/man
          tar -czf "clearance-$PLATFORM.tar.gz" -C dist .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: clearance-*.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          packaging/krew-manifest "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist > clearance.yaml
          (cd dist && sha256sum ./*.tar.gz) > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*.tar.gz SHA256SUMS clearance.yaml schemas/*.json
