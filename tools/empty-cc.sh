#!/bin/sh
# Stands in for a C compiler and an archiver in check-platforms.sh: it only creates the file that is asked for.
previous=
for argument; do
    case $previous in -o | cq | cqD) : >>"$argument" ;; esac
    case $argument in
    -Fo*) : >>"${argument#-Fo}" ;;
    -out:*) : >>"${argument#-out:}" ;;
    esac
    previous=$argument
done
