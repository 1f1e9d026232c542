# shellcheck shell=bash
# The dashboard is tested in a real browser.
need_apt chromium chromium
