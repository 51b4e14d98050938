#!/bin/bash
# Commands that make users and hand files to them. The sandbox has one user, so owners are only written down.
words=()
depth=(-maxdepth 0)
while [ $# -gt 0 ]; do
    case ${0##*/}:$1 in
        ch*:-*R* | ch*:--recursive) depth=() ;;
        ch*:-*) ;;
        *:-u | *:--uid) uid=$2; shift ;;
        *:-d | *:--home | *:--home-dir) [[ $2 == /* ]] && home=$2 && shift ;;
        *:-[gGc] | *:-*s | *:--shell | *:--gid | *:--groups | *:--gecos | *:--ingroup | *:--comment) shift ;;
        *:-*) ;;
        *) words+=("$1") ;;
    esac
    shift
done

hand_over() {
    realpath -ez -- "${@:2}" | while read -rd '' path; do
        find "$path" "${depth[@]}" -printf "$1\t%p\n"
    done >> /opt/stand-in/log/owners
}

case ${0##*/} in
    chown) hand_over "${words[@]}" ;;
    chgrp) hand_over ":${words[0]}" "${words[@]:1}" ;;
    useradd | adduser)
        name=${words[0]}
        home=${home:-/home/$name}
        # The sandbox's own number is root's. The one that the image would give is kept as the comment.
        number=$((2000 + $(wc -l < /etc/passwd)))
        echo "$name:x:$number:$number:${uid:-1000}:$home:/bin/bash" >> /etc/passwd
        echo "$name:x:$number:" >> /etc/group
        mkdir -p "$home" && hand_over "$name:$name" "$home"
        ;;
esac
