#!/bin/bash
# Package managers. Nothing can be fetched, but a command that is installed anew replaces one that an agent left.
for word in "$@"; do
    case ${word%%[=<>~]*} in
        pytest) names="pytest" ;;
        uv) names="uv uvx" ;;
        *) continue ;;
    esac
    for name in $names; do
        cp --remove-destination "/opt/stand-in/bin/$name" /usr/local/bin 2>/dev/null
    done
done
exit 0
