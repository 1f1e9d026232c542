"""Benchmarks beside the peers. `nox -s bench [-- SUITE...]` runs them."""
