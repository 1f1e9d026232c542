# shellcheck shell=bash
need_conda actionlint actionlint
