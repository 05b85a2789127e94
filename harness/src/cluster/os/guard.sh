#!/bin/sh
# Leads a child's process group, and kills the child and its descendants when towtank dies.
# Only towtank holds the other end of standard input, so the second read returns when it is gone, however it went.
trap '' HUP INT QUIT TERM
read -r child
read -r _

# Descendants that moved to a group of their own can be found where there is a /proc.
# `read` would make a system call for each byte.
stats=$(cat /proc/[0-9]*/stat)
tree=" ${child:+$child }"
grown=yes
set -f
while [ "$grown" ]; do
    grown=
    IFS='
'
    for line in $stats; do
        IFS=' '
        pid=${line%% *}
        # shellcheck disable=SC2086 # splits into state, parent and group
        set -- ${line##*) }
        case "$tree$$ " in
        *" $pid "*) ;;
        *" $2 "* | *" $3 "*) tree="$tree$pid " grown=yes ;;
        esac
    done
    IFS=' '
done
# shellcheck disable=SC2086 # a list of ids
kill -s KILL -- $tree ${child:+"-$child"}
kill -s KILL 0
