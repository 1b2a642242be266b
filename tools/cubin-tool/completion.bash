# Completion for cubin-tool, in bash. It reads the tool's own help, so it knows whatever that lists.
# In zsh: autoload -U bashcompinit && bashcompinit, and then source this file.

_cubin_tool() {
  local tool=${COMP_WORDS[0]/#\~\//$HOME/} command=${COMP_WORDS[1]}
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=
  # Bash makes three words of --device=cpu.
  if [ "$word" = = ]; then
    word=
  elif [ "$before" = = ]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  if [ "$COMP_CWORD" -eq 1 ]; then
    choices="$("$tool" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z0-9]*\) .*/\1/p') --help --version"
  elif [[ $word == -* ]]; then
    choices=$("$tool" "$command" --help 2>/dev/null | sed -n 's/^  \(-[^ ]*\).*/\1/p' | tr , '\n')
  elif [[ $before =~ ^--[a-z-]+$ ]]; then
    # An option that takes one of some words shows them as a|b[:N]|c.
    choices=$("$tool" "$command" --help 2>/dev/null | sed -n "s/^  $before \([a-z][^ ]*|[^ ]*\).*/\1/p" |
      sed 's/\[[^]]*\]//g' | tr '|' '\n')
  fi
  # With none, the shell offers files.
  # shellcheck disable=SC2207 # They hold no spaces.
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _cubin_tool cubin-tool
