#!/bin/sh
# Leads a child's process group, and kills the child and its descendants when towtank dies.
# Only towtank holds the other end of standard input, so the second read returns when it is gone, however it went.
trap '' HUP INT QUIT TERM
read -r child
read -r _

# Descendants that moved to a group of their own can be found where there is a /proc.
tree=" ${child:+$child }"
grown=yes
while [ "$grown" ]; do
    grown=
    for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" || continue
        pid=${line%% *}
        # shellcheck disable=SC2086 # splits into state, parent and group
        set -- ${line##*) }
        case "$tree$$ " in
        *" $pid "*) ;;
        *" $2 "* | *" $3 "*) tree="$tree$pid " grown=yes ;;
        esac
    done
done
# shellcheck disable=SC2086 # a list of ids
kill -s KILL -- $tree ${child:+"-$child"}
kill -s KILL 0
