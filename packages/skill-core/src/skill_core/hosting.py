"""What a host builds on. A skill author needs none of it."""

from skill_core._call import LOCAL, Applied, Call, Handler, Progress
from skill_core._collector import collector_paused
from skill_core._context import call_of
from skill_core._contract import FORMAT, ErrorContract, Requirements, Setting, dump_contracts
from skill_core._effect import hinted_effect
from skill_core._errors import BUILT_IN, internal
from skill_core._exact import read_exactly
from skill_core._fingerprint import fingerprint
from skill_core._folders import protect
from skill_core._log import get_logger
from skill_core._naming import LONGEST_NAME, NAME, check_identity, choose, unknown
from skill_core._observe import Observer
from skill_core._runtime import Route
from skill_core._schema import Schema, branches, checker, child, follow, reachable, reading, replace_in, subschemas
from skill_core._secrets import scrub, scrub_data
from skill_core._threads import block_on, call_back, in_thread

__all__ = [
    "BUILT_IN",
    "FORMAT",
    "LOCAL",
    "LONGEST_NAME",
    "NAME",
    "Applied",
    "Call",
    "ErrorContract",
    "Handler",
    "Observer",
    "Progress",
    "Requirements",
    "Route",
    "Schema",
    "Setting",
    "block_on",
    "branches",
    "call_back",
    "call_of",
    "check_identity",
    "checker",
    "child",
    "choose",
    "collector_paused",
    "dump_contracts",
    "fingerprint",
    "follow",
    "get_logger",
    "hinted_effect",
    "in_thread",
    "internal",
    "protect",
    "reachable",
    "read_exactly",
    "reading",
    "replace_in",
    "scrub",
    "scrub_data",
    "subschemas",
    "unknown",
]
