# Completes cled and cled-lab from their own --help, and otherwise with file names.
_cled() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 choices=
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | sed -n '/^Subcommands:/,$s/^  \([a-z]\+\) .*/\1/p')"
  else
    local help
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      choices=$(sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
      choices=$(sed -n "s/^  $previous \([a-z0-9.]*|[a-z0-9.|]*\).*/\1/p" <<<"$help" | tr '|' ' ')
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _cled cled cled-lab
