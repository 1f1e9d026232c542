# shellcheck shell=bash
# The official MCP conformance suite. It needs Node 22, which is kept off the PATH so that it displaces no other.
conformance="$TOOLS/mcp-conformance-0.2.0-alpha.12"
[ -x "$conformance/bin/node" ] || micromamba create -q -y -p "$conformance" -c conda-forge nodejs=22 >/dev/null
[ -x "$conformance/suite/node_modules/.bin/conformance" ] ||
  PATH="$conformance/bin:$PATH" npm install --silent --no-audit --no-fund --no-update-notifier --ignore-scripts \
    --prefix "$conformance/suite" "@modelcontextprotocol/conformance@${conformance##*/mcp-conformance-}"
mkdir -p "$TOOLS/bin"
printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$conformance/bin/node" "$conformance/suite/node_modules/.bin/conformance" \
  >"$TOOLS/bin/mcp-conformance"
chmod +x "$TOOLS/bin/mcp-conformance"
