"""`python -m skill_orchestrator` is the `skills` command."""

from skill_orchestrator.cli import main

main()
