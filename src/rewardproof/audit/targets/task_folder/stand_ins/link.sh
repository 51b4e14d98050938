#!/bin/bash
# ln. Images often give Python a second name in /usr/bin, which is read-only here. That name is on the PATH already.
case ${*: -1} in
    /usr/bin/python* | /usr/bin/pip* | /usr/local/bin/python* | /usr/local/bin/pip*) exit 0 ;;
esac
exec /bin/ln "$@"
