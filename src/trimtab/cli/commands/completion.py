"""Shell completion. Each shell's script asks `trimtab __complete`, which answers from the flag tables, so a script
never goes out of date. The answer is in the form that kubectl expects of a plugin: a line for each candidate, with a
tab before its description, and then `:0` if file names would do, or `:4` if not."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from trimtab.cli.flags.flag import Flag, Options
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.flags.values import EXPANDERS
from trimtab.cli.wiring.plugins import BUILT_IN
from trimtab.model.errors import BadInput

_BASH = r"""_trimtab() {
    local line=${COMP_LINE:0:COMP_POINT} words answer
    read -ra words <<<"$line"
    [[ $line == *' ' ]] && words+=('')
    COMPREPLY=()
    while IFS=$'\t' read -r answer _; do
        case $answer in
            :4) compopt +o default 2>/dev/null ;;
            :0) ;;
            *) COMPREPLY+=("$answer") ;;
        esac
    done < <(trimtab __complete "${words[@]:1}")
}
complete -o default -F _trimtab trimtab"""

_ZSH = r"""#compdef trimtab
_trimtab() {
    local -a answers
    answers=("${(@f)$(trimtab __complete "${(@)words[2,CURRENT]}")}")
    compset -P '-*='
    if [[ $answers[-1] == :0 ]]; then
        _files
    else
        answers=("${(@)answers[1,-2]//$'\t'/:}")
        _describe trimtab answers
    fi
}
if [[ $funcstack[1] == _trimtab ]]; then _trimtab; else compdef _trimtab trimtab; fi"""

_FISH = r"""function __trimtab
    set -l word (commandline -ct)
    set -l answers (trimtab __complete (commandline -opc)[2..-1] "$word")
    set -l flag (string match -r -- '^-[^=]*=' "$word")
    if test "$answers[-1]" = :0
        set answers (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$word"))
    else
        set -e answers[-1]
    end
    printf '%s\n' "$flag"$answers
end
complete -c trimtab -f -a '(__trimtab)'"""

_SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}
_CHOICES = {"expander": EXPANDERS, "cloud-provider": BUILT_IN}


def main(options: Options) -> int:
    if (script := _SCRIPTS.get(" ".join(options["operands"]))) is None:
        raise BadInput("name bash, zsh or fish, as in `source <(trimtab completion bash)`")
    print(script)
    return 0


def complete(words: Sequence[str]) -> str:
    """The last word is the one being typed."""
    *before, word = words or [""]
    flag, equals, value = word.partition("=")
    if equals and word.startswith("-"):
        before, word = [*before, flag + equals], value
    if (candidates := _candidates(before, word)) is None:
        return ":0"
    lines = [f"{name}\t{about}".rstrip() for name, about in candidates.items() if name.startswith(word)]
    return "\n".join([*lines, ":4"])


def _candidates(before: Sequence[str], word: str) -> Mapping[str, str] | None:
    """Each with its description. None stands for file names."""
    if list(before) in ([], ["help"]):
        return {command.name: command.summary for command in COMMANDS.values()}
    if not (command := COMMANDS.get(before[0])):
        return {}
    flags = {f"--{flag.name}": flag for flag in command.listed}
    spelled = flags | {f"-{flag.short}": flag for flag in flags.values() if flag.short}
    valued = {name for name, flag in spelled.items() if flag.type.name} | {f"{name}=" for name in spelled}
    if before[-1] in valued:
        return _values(spelled[before[-1].removesuffix("=")])
    if word.startswith("-") or not command.operands:
        return {name: flag.help for name, flag in flags.items()} | {"--help": "List the flags."}
    if command.operands == "TRACE":
        return None
    has_operand = any(not each.startswith("-") and last not in valued for last, each in pairwise(before))
    return {} if has_operand else _choices(command.operands.split()[0])


def _values(flag: Flag) -> Mapping[str, str] | None:
    if flag.type.name == "FILE":
        return None
    if flag.name in _CHOICES:
        return dict.fromkeys(_CHOICES[flag.name], "")
    return _choices(flag.type.name or "true|false")


def _choices(spelling: str) -> Mapping[str, str]:
    """A placeholder is in capitals, and offers nothing."""
    return dict.fromkeys(spelling.split("|") if re.fullmatch(r"[a-z|-]+", spelling) else (), "")
