name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade test and the check of the CRDs need the last release's commit.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: The chart and the kustomize base have to name this release
        run: grep -qxE "appVersion. \"?${GITHUB_REF_NAME}\"?" cluster/charts/provider-iac/Chart.yaml
      # As root, since some tests make namespaces and run the image.
      - run: sudo env "PATH=$PATH" "MAMBA_EXE=${MAMBA_EXE:-}" bash .ci/run

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      CGO_ENABLED: "0"
      GOFLAGS: -trimpath
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - name: Name the registry
        run: echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"

      - name: Build kubectl-iac
        run: |
          mkdir -p bin/dist
          for platform in {linux,darwin}_{amd64,arm64}; do
            mkdir -p "bin/$platform"
            GOOS="${platform%_*}" GOARCH="${platform#*_}" go build -ldflags='-s -w' -o "bin/$platform/" ./cmd/kubectl-iac
            cp LICENSE "bin/$platform"
            (cd "bin/$platform" && tar -czf "../dist/kubectl-iac_${VERSION}_$platform.tar.gz" -- *)
          done

      - name: Package the chart
        run: |
          # So that a fork's chart installs the fork's image.
          sed -i "s|^registry: .*|registry: $REGISTRY|" cluster/charts/provider-iac/values.yaml
          helm package cluster/charts/provider-iac --version "${VERSION#v}" --app-version "$VERSION" --destination bin/dist

      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}

      - name: Push the image and the package
        run: make package-push ARGS="--arch amd64,arm64 --registry $REGISTRY --version $VERSION"

      - name: Push the chart
        run: helm push "bin/dist/provider-iac-${VERSION#v}.tgz" "oci://$REGISTRY/charts"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd bin/dist && sha256sum -- *.tar.gz *.tgz >checksums.txt)
          flags=(--verify-tag --generate-notes)
          if [[ "$VERSION" == *-* ]]; then
            flags+=(--prerelease)
          fi
          gh release create "$VERSION" "${flags[@]}" bin/dist/*
