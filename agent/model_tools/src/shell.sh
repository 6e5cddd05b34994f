# Runs each NUL-terminated command that it reads, in this one shell, and then prints the marker $1 and its status.
# A command cannot read the next one, redirect the marker, or end the loop with `break`.
readonly __marker=$1
shift
exec 9>&1
while IFS= read -r -d '' __command; do
    for _ in once; do
        eval "$__command" </dev/null >&9 2>&9 9>&-
    done
    builtin printf '%s%03d' "$__marker" "$?" >&9
done
