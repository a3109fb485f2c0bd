#!/usr/bin/env bash
# Installs Node 24 and OpenClaw for the hand-over tests, apart from our own dependencies, and prints the folder.
# Usage: THREADKEEP_PEERS=$(scripts/install-peers.sh [folder]) npx vitest run test/handover
set -euo pipefail

version=2026.6.11
dir=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/threadkeep-peers}
mkdir -p "$dir/openclaw"
dir=$(cd "$dir" && pwd)

# Each marker is written last, so that an interrupted install is done again.
if [[ ! -f $dir/node/.installed ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install Node 24 from conda-forge. Install it and run this again." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$dir/node" --override-channels --channel conda-forge nodejs=24 >&2
  touch "$dir/node/.installed"
fi

if [[ ! -f $dir/openclaw/node_modules/.installed-$version ]]; then
  echo '{ "private": true }' >"$dir/openclaw/package.json"
  PATH=$dir/node/bin:$PATH npm install --prefix "$dir/openclaw" --ignore-scripts --no-audit --no-fund \
    --save-exact "openclaw@$version" >&2
  touch "$dir/openclaw/node_modules/.installed-$version"
fi

echo "$dir"
