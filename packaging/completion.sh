# shellcheck shell=bash
# Completion of shoal, mpiexec and mpirun for bash. It asks the commands, so it is never out of date.

# Offers those lines of its input that begin with the present word. A job's name may hold anything,
# so no line goes through the shell's expansions, as it would with `compgen -W`.
_shoal_offer() {
  local line
  while IFS= read -r line; do
    printf -v line %q "$line"
    [[ $line == "${COMP_WORDS[COMP_CWORD]}"* ]] && COMPREPLY+=("$line")
  done
}

_shoal_flags_in_help() {
  "$@" --help 2>/dev/null | sed -nE 's/^  (-[^ ]+( -[^ ]+)*).*/\1/p' | tr -s ', ' '\n'
}

_shoal() {
  local shoal=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    _shoal_offer < <("$shoal" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
  elif [[ $word == -* ]]; then
    _shoal_offer < <(_shoal_flags_in_help "$shoal" "$command")
  elif ((COMP_CWORD == 2)); then
    [[ $command =~ ^(ps|restart|info|doctor)$ ]] ||
      _shoal_offer < <("$shoal" ps 2>/dev/null | awk -F '  +' 'NR > 1 { print $2 }')
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --to || $command =~ ^(drain|shrink)$ ]]; then
    _shoal_offer < <("$shoal" status "${COMP_WORDS[2]}" --all 2>/dev/null |
      awk '/^$/ { hosts = 0 } hosts { print $1 } /^HOST / { hosts = 1 }')
  fi
}

_shoal_mpiexec() {
  COMPREPLY=()
  [[ ${COMP_WORDS[COMP_CWORD]} == -* ]] && _shoal_offer < <(_shoal_flags_in_help "${COMP_WORDS[0]}")
  return 0
}

complete -o default -F _shoal shoal
complete -o default -F _shoal_mpiexec mpiexec mpirun mpiexec.shoal mpirun.shoal
