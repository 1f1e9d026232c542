# shellcheck shell=bash
# Debian's server brings the contrib extensions (dblink, file_fdw, ...) that the read guard is tested against.
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_apt initdb postgresql
