# shellcheck shell=bash
# Bash completion for manx. It reads the program's own help, so it knows every command and option.

_manx() {
  local current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") help word
  local commands='/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p'
  help=$("${command[@]}" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    sed -n "$commands" <<<"$help" | grep -qxF -- "$word" || break
    command+=("$word")
    help=$("${command[@]}" --help 2>/dev/null)
  done
  local choices=
  if [[ $current == -* ]]; then
    choices=$(sed -n 's/^  \(-[a-z],\)\?\(--[a-z][a-z0-9-]*\).*/\2/p' <<<"$help")
  elif ((${#command[@]} == COMP_CWORD)); then
    choices=$(sed -n "$commands" <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _manx manx
