#!/usr/bin/env bash
# Checks the package as users get it: packed or from git, outside the checkout, with no optional peers.
# It runs on this Node and on the Node 24 that install-peers.sh provides. The git install sees committed files only.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
nodes=("$(command -v node)" "$(scripts/install-peers.sh)/node/bin/node")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

npm pack --silent --pack-destination "$work" > /dev/null
tarball=$(echo "$work"/threadkeep-*.tgz)
npx publint run --strict "$tarball"
npx attw --profile esm-only --format ascii "$tarball"
scripts/package-check/run.sh "$tarball"

expect() { grep -qF -- "$1" <<< "$2" || { echo "Expected \"$1\" in: $2" >&2; exit 1; }; }

for source in "$tarball" "git+file://$root"; do
  app=$(mktemp -d -p "$work")
  cd "$app"
  echo '{ "private": true, "type": "module" }' > package.json
  npm install --no-audit --no-fund --loglevel error "$source"
  for peer in $(node -p 'Object.keys(require("threadkeep/package.json").peerDependencies).join(" ")'); do
    [ ! -e "node_modules/$peer" ] || { echo "The optional peer $peer was installed." >&2; exit 1; }
  done
  awk '/^```js$/ { inside = 1; next } inside && /^```$/ { exit } inside' "$root/README.md" > first.js

  for node in "${nodes[@]}"; do
    rm -rf sessions
    threadkeep() { PATH=$(dirname "$node"):$PATH node_modules/.bin/threadkeep "$@" --store sessions; }
    expect "I can see 1 message" "$("$node" first.js)"
    expect "I can see 3 message" "$("$node" first.js)"
    key=agent:main:telegram:direct:42
    expect "$key" "$(threadkeep sessions)"
    expect "Hello" "$(threadkeep history "$key")"
    threadkeep inspect "$key" --html page.html > /dev/null
    threadkeep doctor > /dev/null
    "$node" --input-type=module -e 'await import("threadkeep/testing"); await import("threadkeep/import")'
    "$node" --input-type=module -e 'await import("threadkeep/sqlite")'
    echo "ok: ${source%%:*} on Node $("$node" --version)"
  done
  awk '/^```js$/ { inside = 1; next } inside && /^```$/ { exit } inside' "$root/docs/sqlite.md" > sqlite.js
  "${nodes[1]}" sqlite.js > /dev/null
  expect "2 messages" "$("${nodes[1]}" sqlite.js)"
done
