"""Run one suite: `python -m bench SUITE [ARGUMENT...]`."""

import asyncio
import importlib
import inspect
import os
import sys
import tempfile

QUIET = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_SHOW_SERVER_BANNER": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "NX_NO_CLOUD": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}

with tempfile.TemporaryDirectory() as home:
    os.environ.update(QUIET, SKILLS_HOME=home)
    outcome = importlib.import_module(f"bench.suites.{sys.argv.pop(1)}").main()
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)
