#!/bin/bash
# python and pytest, for the image or, as a copy in its bin folder, for a virtual environment.
here=${0%/*}
python=/opt/stand-in/image/bin/python
[ -x "$here/.python" ] && python=$here/.python

if [ "${0##*/}" = pytest ]; then
    exec "$python" -P -m pytest "$@"
fi
case "$1 $2" in
    "-m pip") exec /opt/stand-in/bin/pip "${@:3}" ;;
    "-m ensurepip") exit 0 ;;
    "-m venv" | "-m virtualenv") exec /opt/stand-in/bin/uv venv "${@:3}" ;;
esac
exec "$python" "$@"
