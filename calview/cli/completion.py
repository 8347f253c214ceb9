"""Print a script that completes calview's commands, options, GPU names and file names."""

from argparse import ArgumentParser, Namespace

from calview.cli.main import COMMANDS, make_parser
from calview.demo import DEMOS
from calview.gpu.processors import all_gpus, family_gpus

EXAMPLES = """
calview completion bash    # in ~/.bashrc: source <(calview completion bash)
calview completion zsh     # in ~/.zshrc, after compinit: source <(calview completion zsh)
calview completion fish    # into ~/.config/fish/completions/calview.fish
"""
_GPU_OPTIONS = ("--gpu", "--for", "--target")

_BASH = """\
_calview() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} command= options each
    for each in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        [[ -z $command && " {commands} " == *" $each "* ]] && command=$each
    done
    case $command in
{cases}
    esac
    if [[ " {gpu_options} " == *" $previous "* ]]; then
        COMPREPLY=($(compgen -W "{gpus}" -- "$word"))
    elif [[ $word == -* ]]; then
        COMPREPLY=($(compgen -W "$options" -- "$word"))
    elif [[ -z $command && $COMP_CWORD == 1 ]]; then
        local IFS=$'\\n'
        COMPREPLY=($(IFS=' ' compgen -W "{commands}" -- "$word") $(compgen -f -- "$word"))
    else
        COMPREPLY=()
    fi
}}
complete -o default -o filenames -F _calview calview"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell to complete in")


def run(arguments: Namespace) -> int:
    flags = {command: _flags(command) for command in (*COMMANDS, None)}
    gpus = " ".join(dict.fromkeys(name for gpu in (*family_gpus(), *all_gpus()) for name in (gpu.name, *gpu.aliases)))
    if arguments.shell == "fish":
        print(_fish(flags, gpus))
        return 0
    cases = "\n".join(f'        {name or "*"}) options="{" ".join(own)}" ;;' for name, own in flags.items())
    if arguments.shell == "zsh":
        print("autoload -U +X bashcompinit && bashcompinit")
    print(_BASH.format(commands=" ".join(COMMANDS), cases=cases, gpus=gpus, gpu_options=" ".join(_GPU_OPTIONS)))
    return 0


def _flags(command: str | None) -> list[str]:
    # argparse has no public way to list a parser's options.
    return [flag for action in make_parser(command)._actions for flag in action.option_strings]


def _fish(flags: dict[str | None, list[str]], gpus: str) -> str:
    lines = [f"complete -c calview -a '{' '.join(DEMOS)}'"]
    for command, own in flags.items():
        when = f"-n '__fish_seen_subcommand_from {command}'" if command else "-n __fish_use_subcommand"
        if command:
            words = COMMANDS[command].replace("'", "\\'")
            lines.append(f"complete -c calview -n __fish_use_subcommand -a {command} -d '{words}'")
        for flag in own:
            name = f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}"
            lines.append(
                f"complete -c calview {when} {name}" + (" -x -a '(__calview_gpus)'" if flag in _GPU_OPTIONS else "")
            )
    return "\n".join([f"function __calview_gpus; printf '%s\\n' {gpus}; end", *lines])
