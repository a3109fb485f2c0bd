#!/usr/bin/env bash
# Checks a tarball beside older SDKs and in each bundler and runtime, in a copy of this folder with its own packages.
# Usage: scripts/package-check/run.sh <tarball>
set -euo pipefail
tarball=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export NEXT_TELEMETRY_DISABLED=1 DO_NOT_TRACK=1 DENO_NO_UPDATE_CHECK=1 npm_config_prefer_offline=true

cp -r "$root/scripts/package-check" "$work/app"
cd "$work/app"
npm install --no-audit --no-fund --loglevel error "$tarball"
PATH=$PWD/node_modules/.bin:$PATH

status=0
node --test-reporter=spec runtimes.js || status=1
node --test-reporter=spec older-sdks.js "$tarball" || status=1
cd "$root"
AI_SDK=$work/app/node_modules/ai-7.0 node_modules/.bin/vitest run --config scripts/package-check/ai-7.0.config.js \
  test/sdk/ai-sdk/{as-the-sdk,turns,streams,approvals}.test.ts || status=1
exit $status
