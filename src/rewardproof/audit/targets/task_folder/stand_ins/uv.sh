#!/bin/bash
# uv and uvx. What they run gets a Python that holds nothing from the image's site-packages.
own=/opt/stand-in

skip_options() {
    while [[ $1 == -* ]]; do
        case $1 in
            -p | -w | --python | --with | --with-* | --from | --index | --*index-url | --index-strategy | \
                --project | --extra | --group | --prompt) shift ;;
        esac
        shift
    done
    rest=("$@")
}

make_environment() {
    mkdir -p "$1" && cd "$1" && rm -rf bin lib && cp -a $own/fresh/. . || exit
    mv bin/python bin/.python
    cp --remove-destination $own/bin/{python,python3,pytest,pip,pip3} bin
    printf 'export VIRTUAL_ENV=%q PATH=%q:$PATH\ndeactivate() { :; }\n' "$PWD" "$PWD/bin" > bin/activate
}

run() {
    case $1 in
        pytest | pytest[@=]*) exec $own/fresh/bin/python -P -m pytest "${@:2}" ;;
        python | python3*) exec $own/fresh/bin/python "${@:2}" ;;
        *.py) exec $own/fresh/bin/python "$@" ;;
    esac
    "$@"
}

[ "${0##*/}" = uvx ] && set -- run "$@"
[ "$1 $2" = "tool run" ] && shift
skip_options "${@:2}"
case $1 in
    venv) make_environment "${rest[0]:-.venv}" ;;
    run) run "${rest[@]}" ;;
    pip) [[ $* != *--system* ]] || $own/bin/pip "$@" ;;
esac
