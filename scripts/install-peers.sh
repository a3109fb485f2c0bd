#!/usr/bin/env bash
# Installs Node 24 and OpenClaw for the hand-over tests, apart from our own dependencies, and prints the folder.
# With --bench, which `npm run bench` passes, it installs the benchmark's peers in place of OpenClaw.
# Usage: THREADKEEP_PEERS=$(scripts/install-peers.sh [--bench] [folder]) npx vitest run test/handover
set -euo pipefail

name=openclaw
packages=(openclaw@2026.6.11)
marker=.installed-2026.6.11
if [[ ${1:-} == --bench ]]; then
  shift
  name=pi
  packages=(@earendil-works/pi-durable@1.6.1 @earendil-works/pi-coding-agent@1.11.0)
  marker=.installed-1.6.1-1.11.0
fi

dir=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/threadkeep-peers}
mkdir -p "$dir/$name"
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

if [[ ! -f $dir/$name/node_modules/$marker ]]; then
  echo '{ "private": true }' >"$dir/$name/package.json"
  PATH=$dir/node/bin:$PATH npm install --prefix "$dir/$name" --ignore-scripts --no-audit --no-fund \
    --save-exact "${packages[@]}" >&2
  touch "$dir/$name/node_modules/$marker"
fi

echo "$dir"
