# shellcheck shell=bash
# It needs an older jsonschema-rs than skill-core does, so it gets an environment of its own.
command -v schemathesis >/dev/null || UV_TOOL_DIR="$TOOLS/uv-tools" UV_TOOL_BIN_DIR="$TOOLS/bin" \
  uv tool install --quiet --force --compile-bytecode --exclude-newer 2027-01-01 'schemathesis>=4.32'
