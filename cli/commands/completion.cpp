#include "cli/commands/completion.h"

#include <format>

#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kBashTemplate = R"sh(_jvmwatch() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words= options= pids= paths=
  case ${{COMP_WORDS[1]}} in
{}  esac
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
    --html | --save | --diff | --library) pids= paths=1 ;;
    --set) pids= paths= ;;
    completion) words='bash zsh fish' ;;
  esac
  if ((COMP_CWORD == 1)); then
    words='{}' paths=
  elif [[ $word == -* ]]; then
    words=$options paths=
  elif [[ $pids ]]; then
    words=$("${{COMP_WORDS[0]}}" ps --quiet 2>/dev/null)
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  if [[ $paths ]]; then compopt -o default 2>/dev/null; fi
  return 0
}}
complete -F _jvmwatch jvmwatch
)sh";

std::string generate_bash_script(const std::vector<CommandSpec>& commands) {
  std::string cases, names;
  for (const CommandSpec& command : commands) {
    cases += std::format("    {}) options='{}'{}{} ;;\n", command.name, join(command.options, " "),
                         command.takes_pid ? " pids=1" : "", command.takes_path ? " paths=1" : "");
    names += command.name + ' ';
  }
  return std::format(kBashTemplate, cases, names + "--help --version");
}

std::string generate_fish_script(const std::vector<CommandSpec>& commands) {
  std::string script;
  for (const CommandSpec& command : commands) {
    const std::string line_prefix =
        std::format("complete -c jvmwatch -n '__fish_seen_subcommand_from {}'", command.name);
    script += std::format("complete -c jvmwatch -n __fish_use_subcommand -f -a {}\n", command.name);
    for (const std::string& option : command.options)
      script += std::format("{} -l {}\n", line_prefix, option.substr(2));
    if (command.takes_pid) script += line_prefix + " -a '(jvmwatch ps --quiet 2>/dev/null)'\n";
    if (!command.takes_path) script += line_prefix + " -f\n";
  }
  return script;
}

}  // namespace

std::string generate_completion_script(std::string_view shell, const std::vector<CommandSpec>& commands) {
  if (shell == "fish") return generate_fish_script(commands);
  if (shell == "bash") return generate_bash_script(commands);
  return "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }\n"
         "autoload -Uz bashcompinit && bashcompinit\n" +
         generate_bash_script(commands) + "complete -o default -F _jvmwatch jvmwatch\n";
}

}  // namespace jvmwatch
