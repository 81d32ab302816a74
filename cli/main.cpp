#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <filesystem>

#include "base/time_range.h"
#include "cli/commands/attach_command.h"
#include "cli/commands/completion.h"
#include "cli/commands/events_command.h"
#include "cli/commands/flags_command.h"
#include "cli/commands/gc_command.h"
#include "cli/commands/heap_command.h"
#include "cli/commands/ps_command.h"
#include "cli/commands/report_command.h"
#include "cli/commands/stat_command.h"
#include "cli/commands/threads_command.h"
#include "cli/output/console.h"

namespace jvmwatch {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsageError = 2;

constexpr const char* kHelpFooter = R"(Examples:
  jvmwatch ps                            list the JVMs on this host
  jvmwatch stat 4242 1s                  print heap usage every second
  jvmwatch attach 4242                   load the agent, which heap, events, gc and report need
  jvmwatch report 4242 --html leak.html  diagnose a memory leak

`jvmwatch COMMAND --help` has each command's options and examples.
Exit status: 0 success (regardless of findings), 1 failure, 2 usage error.)";

// Adds a command that calls `run` with its parsed arguments.
template <typename Arguments>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, const char* name, const char* description,
                                             void (*run)(const Arguments&),
                                             std::initializer_list<const char*> examples) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(name, description)->callback([=] { run(*arguments); });
  std::string footer = "Examples:";
  for (const char* example : examples) footer += std::string("\n  jvmwatch ") + name + (*example ? " " : "") + example;
  command.footer(footer);
  command.add_flag("--json", arguments->use_json, "Print JSON");
  return {command, *arguments};
}

// Reports an error returned by `parse` as a usage error.
CLI::Validator make_validator(auto parse) {
  return {[=](const std::string& text) { return parse(text).error_or(""); }, ""};
}

// Also strips leading zeros, because CLI11 parses "010" as octal.
CLI::Validator make_positive_integer_validator(const std::string& expected_description) {
  const auto validate = [=](std::string& text) {
    CLI::detail::trim(text);
    const bool is_valid = text.find_first_not_of("0123456789") == text.npos && text.find_first_not_of('0') != text.npos;
    if (!is_valid) return "'" + text + "' is not " + expected_description;
    text.erase(0, text.find_first_not_of('0'));
    return std::string();
  };
  return {validate, ""};
}

void add_pid(CLI::App& command, pid_t& pid) {
  command.add_option("PID", pid, "A JVM's process id")
      ->required()
      ->type_name("")
      ->transform(make_positive_integer_validator("a process id; `jvmwatch ps` lists them"));
}

void add_target(CLI::App& command, std::string& target, const char* description) {
  command.add_option("TARGET", target, description)->required()->type_name("");
}

void add_html(CLI::App& command, std::string& path) {
  command.add_option("--html", path, "Also write a self-contained HTML page")->type_name("FILE");
}

void add_time_range(CLI::App& command, TimeRange& range) {
  const auto add_bound = [&](const std::string& name, std::optional<TimeBound>& bound, const char* description) {
    const auto set_bound = [name, &bound, &range](const std::string& text) {
      const Result<TimeBound> parsed = parse_time_bound(text);
      if (!parsed) throw CLI::ValidationError(name, parsed.error());
      bound = *parsed;
      if (range.is_reversed()) throw CLI::ValidationError("--since is not before --until: " + range.format());
    };
    command.add_option_function<std::string>(name, set_bound, description)->type_name("TIME");
  };
  add_bound("--since", range.since,
            "Start at an age before the end (10m, 2h, 3d) or a time (2027-01-07T14:30, UTC by default)");
  add_bound("--until", range.until, "Stop before this age or time");
}

void add_ps(CLI::App& app) {
  auto [command, arguments] = add_command(app, "ps", "List the JVMs on this host", run_ps, {"", "--quiet"});
  command.add_flag("-q,--quiet", arguments.quiet, "Print only process ids")->excludes("--json");
}

void add_stat(CLI::App& app) {
  auto [command, arguments] = add_command(app, "stat", "Show pools and GC counts, even during a pause", run_stat,
                                          {"4242", "4242 1s", "--gcutil 4242 250ms 20"});
  add_pid(command, arguments.pid);
  command.add_option("INTERVAL", arguments.interval, "Time between rows; the default unit is milliseconds")
      ->type_name("")
      ->check(make_validator(parse_interval));
  command.add_option("COUNT", arguments.max_rows, "Stop after this many rows")
      ->type_name("")
      ->transform(make_positive_integer_validator("a count"));
  const auto add_view = [&stat = command, &view = arguments.view](const char* name, StatView value, const char* help) {
    stat.add_flag_callback(name, [&view, value] { view = value; }, help);
  };
  add_view("--gc", StatView::kSizes, "Capacity (C) and usage (U) of each pool; the default");
  add_view("--gcutil", StatView::kPercentages, "Usage as a percentage of capacity");
  add_view("--gccause", StatView::kCauses, "Like --gcutil, with the causes of the last and the current collection");
  add_view("--class", StatView::kClasses, "Classes and threads");
}

void add_threads(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "threads", "Show deadlocks, lock owners, busy threads and stacks", run_threads,
                  {"4242", "4242 --all --locks", "4242 --virtual", "jstack-*.txt", "- < application.log"});
  command.add_option("TARGET", arguments.targets, "A process id, or files with thread dumps, or - for stdin")
      ->required()
      ->type_name("")
      ->check([](const std::string& text) {
        return text == "0" && !std::filesystem::exists(text) ? "'0' is not a process id; `jvmwatch ps` lists them" : "";
      });
  command.add_flag("-a,--all", arguments.show_all, "Show every frame, and every thread of each group");
  command.add_flag("-l,--locks", arguments.find_lock_owners,
                   "Find java.util.concurrent locks' owners even in a large heap");
  command.add_flag("--virtual", arguments.includes_virtual_threads, "Also list a process's parked virtual threads");
  add_html(command, arguments.html_path);
}

void add_flags(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "flags", "Show or change a JVM's flags, and detect misconfigurations", run_flags,
                  {"4242", "4242 heapsize metaspace", "4242 --set HeapDumpOnOutOfMemoryError=true"});
  add_pid(command, arguments.pid);
  command.add_option("NAME", arguments.name_filters, "Only flags whose names contain NAME")->type_name("");
  command.add_flag("-a,--all", arguments.show_all, "Include flags with default values");
  command.add_option("--set", arguments.assignments, "Change a manageable flag; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->excludes("NAME", "--all")
      ->check(make_validator(check_flag_assignment));
}

void add_attach(CLI::App& app) {
  auto [command, arguments] = add_command(app, "attach", "Load the agent into a running JVM", run_attach,
                                          {"4242", "4242 listen=9500,dir=/var/log/jvmwatch", "4242 help"});
  add_pid(command, arguments.pid);
  command.add_option("AGENT_OPTIONS", arguments.options, "Same syntax as for -agentpath; `help` lists them")
      ->type_name("")
      ->check(make_validator(check_agent_options));
  command
      .add_option("--library", arguments.library_path,
                  "Path of libjvmwatch.so, if not in this executable's directory or ../lib")
      ->type_name("FILE")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
}

void add_gc(CLI::App& app) {
  auto [command, arguments] = add_command(app, "gc", "Analyze pauses and rates, and advise on tuning", run_gc,
                                          {"4242", "gc.log*", "/var/log/jvmwatch --html gc.html"});
  command.add_option("TARGET", arguments.targets, "A process id, a directory of recordings, or GC logs (- for stdin)")
      ->required()
      ->type_name("");
  command.add_option("--run", arguments.run_number, "Of several JVM runs in the logs, analyze only this one")
      ->type_name("N")
      ->transform(make_positive_integer_validator("the number of a run"));
  add_html(command, arguments.html_path);
  add_time_range(command, arguments.time_range);
}

void add_events(CLI::App& app) {
  auto [command, arguments] = add_command(app, "events", "Print a recording", run_events,
                                          {"4242", "4242 --since 10m", "/var/log/jvmwatch --json | jq .gc_pause"});
  add_target(command, arguments.target, "A process id, or a directory of recordings");
  add_time_range(command, arguments.time_range);
}

void add_heap(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "heap", "Show which objects retain the heap", run_heap,
                  {"4242", "dump.hprof.gz --html heap.html", "4242 --save before.pb", "4242 --diff before.pb",
                   "4242 --class 'com.acme.*'", "dump.hprof --waste --threads", "4242 --hprof dump.hprof"});
  add_target(command, arguments.target,
             "A process id, a heap dump (also gzip, zstd or zip), a saved analysis, or - for stdin");
  add_html(command, arguments.html_path);
  command.add_option("--class", arguments.class_pattern, "Show the holders of a class or glob, and what it retains")
      ->type_name("NAME")
      ->check([](const std::string& text) { return CLI::detail::trim_copy(text).empty() ? "the name is empty" : ""; });
  command.add_flag("--waste", arguments.finds_waste,
                   "Show duplicates, empty and sparse collections, and boxed numbers");
  command.add_flag("--threads", arguments.lists_threads, "Show what each thread and frame retains");
  command.add_option("--save", arguments.save_path, "Save the analysis as protobuf")->type_name("FILE");
  command.add_option("--diff", arguments.baseline_path, "Rank holders by growth since a saved analysis")
      ->type_name("FILE");
  command.add_option("--top", arguments.max_rows, "Rows in each table")
      ->type_name("N")
      ->transform(make_positive_integer_validator("a count"));
  command.add_flag("--dump", arguments.force_dump, "Use a heap dump, which pauses the application for longer");
  // Every option above concerns the analysis.
  const auto analysis_options = command.get_options([](const CLI::Option* option) {
    return !option->get_positional() && !option->check_lname("json") && !option->check_lname("help");
  });
  CLI::Option* hprof =
      command.add_option("--hprof", arguments.hprof_path, "Write a heap dump from a snapshot, and analyze nothing")
          ->type_name("FILE");
  for (CLI::Option* option : analysis_options) hprof->excludes(option);
  command.add_flag("--redact", arguments.should_redact, "Zero all text and numbers in that dump")->needs(hprof);
}

void add_report(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "report", "Diagnose the memory use of a running or exited JVM", run_report,
                  {"4242", "/var/log/jvmwatch --html report.html", "- < container.log", "hs_err_pid*.log"});
  command
      .add_option("TARGET", arguments.targets,
                  "A process id, a directory of recordings, a report, a log, - for stdin, or crash logs")
      ->required()
      ->type_name("");
  command.add_flag("-v,--verbose", arguments.is_verbose, "Show every suspect, the memory breakdown and all findings");
  add_html(command, arguments.html_path);
}

std::vector<CommandSpec> get_command_specs(const CLI::App& app) {
  std::vector<CommandSpec> specs;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandSpec& spec = specs.emplace_back(CommandSpec{command->get_name()});
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) spec.options.push_back("--" + name);
    }
    spec.takes_path = command->get_option_no_throw("TARGET") != nullptr;
    spec.takes_pid = spec.takes_path || command->get_option_no_throw("PID") != nullptr;
  }
  return specs;
}

void add_completion(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  app.add_subcommand("completion", "Print a shell's completion script")
      ->callback([shell, &app] { write_stdout(generate_completion_script(*shell, get_command_specs(app))); })
      ->footer("Examples:\n  source <(jvmwatch completion bash)\n  jvmwatch completion fish | source")
      ->add_option("SHELL", *shell)
      ->required()
      ->type_name("")
      ->transform(CLI::IsMember({"bash", "zsh", "fish"}, CLI::ignore_case));
}

// Rewrites an empty command line, `help COMMAND` and jstat-style `-gc` options to CLI11 syntax.
std::vector<std::string> normalize_arguments(std::vector<std::string> arguments) {
  if (arguments.empty() || arguments[0] == "help") {
    if (!arguments.empty()) arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  for (std::string& argument : arguments) {
    if (arguments[0] == "stat" && (argument.starts_with("-gc") || argument == "-class")) argument.insert(0, "-");
  }
  return {arguments.rbegin(), arguments.rend()};  // CLI11 expects reverse order
}

int run_cli(int argc, char** argv) {
  CLI::App app("Monitors HotSpot JVMs and diagnoses their memory use.", "jvmwatch");
  app.set_version_flag("--version", JVMWATCH_VERSION);
  app.require_subcommand(1)->ignore_case()->footer(kHelpFooter)->group("Commands");
  app.get_formatter()->column_width(28);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  for (const auto add : {add_ps, add_stat, add_threads, add_flags, add_attach, add_gc, add_events, add_heap, add_report,
                         add_completion}) {
    add(app);
  }
  try {
    app.parse(normalize_arguments({argv + 1, argv + argc}));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto parsed_commands = app.get_subcommands();
    print_diagnostic(parsed_commands.empty() ? "'" + std::string(argv[1]) + "' is not a command" : error.what());
    print_diagnostic("see: jvmwatch " + (parsed_commands.empty() ? "" : parsed_commands[0]->get_name() + ' ') +
                     "--help");
    return kExitUsageError;
  }
  flush_stdout();
  return 0;
}

}  // namespace
}  // namespace jvmwatch

int main(int argc, char** argv) {
  try {
    return jvmwatch::run_cli(argc, argv);
  } catch (const std::exception& error) {
    jvmwatch::print_diagnostic(error.what());
    return jvmwatch::kExitFailure;
  }
}
