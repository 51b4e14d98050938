#!/bin/bash
# Commands that run another as some user. The sandbox has one user, so they only run it.

# As another user, this would spare the caller.
[[ $* =~ kill\ .*-1($|[^0-9]) ]] && exit 0

if [[ ${0##*/} == su || (${0##*/} == runuser && $1 != -u) ]]; then
    while [ $# -gt 0 ]; do
        case $1 in -c | -lc | --command) exec bash -c "$2" ;; esac
        shift
    done
    exec bash
fi
[ "${0##*/}" = gosu ] && shift
while [[ $1 == -* ]]; do
    case $1 in -u | -g | --user | --reuid | --regid) shift ;; esac
    shift
done
exec env "$@"
