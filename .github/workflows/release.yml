name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The sdist and the wheels that .ci/run tests, from the same script.
  build:
    strategy:
      fail-fast: false
      matrix:
        target: [linux-64, linux-aarch64, win-64]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/build_wheel.sh -t ${{ matrix.target }} -p all
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/*.whl
      - if: matrix.target == 'linux-64'
        uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz

  run-natively:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
        system:
          - { target: linux-64, os: ubuntu-latest }
          - { target: linux-aarch64, os: ubuntu-24.04-arm }
          - { target: win-64, os: windows-latest }
    runs-on: ${{ matrix.system.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v7
        with:
          name: ${{ matrix.system.target }}
          path: dist
      - shell: bash
        env:
          VERSION: ${{ matrix.python }}
        run: python -m pip install dist/*"-cp${VERSION/./}-"*.whl && python .ci/main_job.py

  # Built with Apple's compiler, so that C++ programs share the library's libc++.
  macos:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel==4.*"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: dist/*.whl

  publish:
    if: github.ref_type == 'tag'
    needs: [run-natively, macos]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
