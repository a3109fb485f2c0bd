#!/usr/bin/env bash
# Builds examples/web-chat outside the checkout, from the packed tarball, and drives it in Chromium.
# It runs on the Node 24 that install-peers.sh provides, and leaves screenshots in temp/screenshots.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
export NEXT_TELEMETRY_DISABLED=1 SCREENSHOTS=$root/temp/screenshots

if [ -z "${CHROMIUM:-}" ]; then
  if ! command -v chromium > /dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium
  fi
  CHROMIUM=$(command -v chromium)
fi
export CHROMIUM
peers=${THREADKEEP_PEERS:-$(scripts/install-peers.sh)}
PATH=$peers/node/bin:$PATH

app=$(mktemp -d)
trap 'rm -rf "$app"' EXIT
git -C examples/web-chat ls-files -z --cached --others --exclude-standard |
  tar -C examples/web-chat --null -T - -c | tar -C "$app" -x
scripts/install-web-chat.sh "$app"

rm -rf "$SCREENSHOTS"
cd "$app"
npm run build
npm test

# The guide's files, each named in the first line of its block, must compile beside the same packages.
mkdir guide
awk '/^```/ { file = ""; first = /^```tsx?$/; next }
  first { file = "guide/" $2; first = 0; system("mkdir -p \"$(dirname \"" file "\")\"") }
  file { print > file }' "$root/docs/web-chat.md"
cp tsconfig.json guide
npx tsc --project guide
