#!/bin/bash
# curl and wget. They can fetch uv's installer, and nothing else.
if [[ $* != *astral.sh/uv* ]]; then
    echo "the network (${0##*/})" >> /opt/stand-in/log/missed
    echo "${0##*/}: there is no network" >&2
    exit 6
fi
cat <<'INSTALLER'
folder=${UV_INSTALL_DIR:-$HOME/.local/bin}
mkdir -p "$folder"
cp --remove-destination /opt/stand-in/bin/uv /opt/stand-in/bin/uvx "$folder"
echo "export PATH=\"$folder:\$PATH\"" > "$folder/env"
INSTALLER
