# shellcheck shell=bash
# The isolation suite runs on both sandboxes, and uses the system's own Python, Git and Perl inside them.
need_apt bwrap bubblewrap
need_apt /usr/bin/python3 python3
need_apt /usr/bin/git git
