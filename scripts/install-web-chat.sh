#!/usr/bin/env bash
# Installs the web chat's dependencies in the given folder, and Threadkeep from this checkout's tarball.
set -euo pipefail
app=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
packed=$(mktemp -d)
trap 'rm -rf "$packed"' EXIT

echo "Building Threadkeep and installing it in $app. This takes a minute or two."
npm pack --silent --pack-destination "$packed" > /dev/null
cd "$app"
npm install --no-save --no-audit --no-fund --loglevel error "$packed"/threadkeep-*.tgz
