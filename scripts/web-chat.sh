#!/usr/bin/env bash
# Runs examples/web-chat on this checkout's Threadkeep, packed as users get it. Arguments go to `next dev`.
set -euo pipefail
cd "$(dirname "$0")/.."
export NEXT_TELEMETRY_DISABLED=1

scripts/install-web-chat.sh examples/web-chat
exec npm --prefix examples/web-chat run dev -- "$@"
