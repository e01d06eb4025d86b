#include <fmt/core.h>
#include <malloc.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <csignal>

#include "backends/keys.h"
#include "base/percent.h"
#include "cli/common/console.h"
#include "cli/fleet/commands.h"
#include "cli/fleet/config_file.h"
#include "cli/guard/options.h"
#include "proxy/server.h"

namespace cled::cli {
namespace {

struct ServeArguments {
  serving::Settings settings;
  std::string detector;
  std::vector<std::string> ignored;
  serving::PoolSettings pool;
  std::string config;
  std::vector<std::string> upstreams;
  std::vector<std::string> fallbacks;
  std::string backend = "generic";
  bool check_only = false;
};

std::vector<serving::PoolSettings> pools_of(const ServeArguments& arguments) {
  const serving::Backend& backend = serving::backend_named(arguments.backend);
  if (arguments.check_only) return {};
  if (!arguments.config.empty()) return read_config(arguments.config, arguments.pool, backend);
  if (arguments.upstreams.empty())
    throw Error("--upstream is required; give the model server's URL, like http://localhost:8000");
  serving::PoolSettings pool = arguments.pool;
  for (const std::string& text : arguments.upstreams)
    pool.members.push_back(serving::Upstream::parse(text, backend));
  for (const std::string& text : arguments.fallbacks)
    pool.fallbacks.push_back(serving::Upstream::parse(text, backend));
  return {pool};
}

// Not through stdio, whose lock a write to a full pipe would hold against the program's end.
void write_log(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t written = write(STDERR_FILENO, lines.data(), lines.size());
    if (written < 0 && errno != EINTR) throw Error("the log cannot be written");
    lines.remove_prefix(std::max<ssize_t>(0, written));
  }
}

int run(const ServeArguments& arguments) {
  serving::Settings settings = arguments.settings;
  settings.threads = tbb::this_task_arena::max_concurrency();
  std::vector<serving::PoolSettings> pools = pools_of(arguments);
#ifdef M_MMAP_THRESHOLD
  // Otherwise glibc learns to keep what large requests have freed.
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif

  std::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads is no reason to stop.
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGTERM);
  sigaddset(&awaited, SIGINT);
  // With no file to read again, it still ends with its terminal.
  if (!arguments.config.empty() || !arguments.pool.baseline_file.empty())
    sigaddset(&awaited, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
  serving::Server server(std::move(settings), std::move(pools),
                         open_detector(arguments.detector, arguments.ignored), write_log);
  for (int received = 0; sigwait(&awaited, &received) == 0 && received == SIGHUP;)
    server.reload([&arguments] { return pools_of(arguments); });
  sigdelset(&awaited, SIGTERM);
  sigdelset(&awaited, SIGHUP);
  pthread_sigmask(SIG_UNBLOCK, &awaited, nullptr);  // Ctrl-C now cuts the draining short.
  return 0;
}

void add_share(CLI::App& command, const std::string& name, double& share, const char* help) {
  command
      .add_option_function<std::string>(
          name, [&share, name](const std::string& text) { share = parse_share(text, name); },
          fmt::format("{} (default: {})", help, percent(share)))
      ->option_text("PERCENT");
}

template <typename Number>
void add_number(CLI::App& command, const char* name, Number& number, std::uint64_t least,
                std::uint64_t most, const char* help) {
  command.add_option(name, number, fmt::format("{} (default: {})", help, number))
      ->transform(whole_number(least, most))
      ->option_text("N");
}

template <typename Duration>
void add_duration(CLI::App& command, const char* name, Duration& duration, std::uint64_t least,
                  const char* help) {
  command
      .add_option_function<int>(
          name, [&duration](int count) { duration = Duration(count); },
          fmt::format("{} (default: {})", help, duration.count()))
      ->transform(whole_number(least, 1'000'000))
      ->option_text("N");
}

void add_upstream_options(CLI::App& command, ServeArguments& arguments) {
  serving::Settings& settings = arguments.settings;
  auto* upstream = command
                       .add_option("--upstream", arguments.upstreams,
                                   "The model server; repeat it for a pool of replicas")
                       ->option_text("URL");
  auto* config = command
                     .add_option("--config", arguments.config,
                                 "Several models and pools; SIGHUP reads it again")
                     ->excludes(upstream)
                     ->option_text("FILE");
  command
      .add_option("--replica-header", arguments.pool.replica_header,
                  "The upstream is a balancer, and names the replica in this header")
      ->needs(upstream)
      ->option_text("NAME");
  command.add_option("--fallback", arguments.fallbacks, "Where to ask again; may be repeated")
      ->needs(upstream)
      ->option_text("URL");
  command.add_flag("--check-only", arguments.check_only, "Have no upstream, and only check texts")
      ->excludes(upstream, config);
  command
      .add_option("--backend", arguments.backend,
                  "How to resume and bypass the cache: vllm, sglang, llama.cpp, ollama, openai or "
                  "litellm")
      ->option_text("NAME");
  command.add_option("--ca-file", settings.ca_file, "Further certificates to trust")
      ->option_text("FILE");
  add_duration(command, "--timeout", settings.timeout, 1, "Seconds that an upstream may be silent");
  command.add_option("--host", settings.host, "Where to listen (default: 127.0.0.1)")
      ->option_text("ADDRESS");
  command
      .add_option_function<std::string>(
          "--key-env",
          [&settings](const std::string& name) { settings.key = serving::key_in_variable(name); },
          "Ask clients for the key in this variable")
      ->option_text("VARIABLE");
  command.add_flag("--port-is-protected", settings.port_is_protected,
                   "Whoever reaches the port may spend the upstreams' keys");
  add_number(command, "--port", settings.port, 0, 65535, "0 takes a free one");
  command
      .add_option_function<std::uint16_t>(
          "--admin-port", [&settings](std::uint16_t port) { settings.admin_port = port; },
          "Serve the metrics and the page here alone")
      ->transform(whole_number(0, 65535))
      ->option_text("N");
  command.add_option("--admin-host", settings.admin_host, "Where that listens (default: --host)")
      ->needs("--admin-port")
      ->option_text("ADDRESS");
  add_duration(command, "--drain", settings.drain, 0, "Seconds that answers get after SIGTERM");
}

void add_probe_options(CLI::App& command, ServeArguments& arguments) {
  serving::PoolSettings& pool = arguments.pool;
  auto* every =
      command
          .add_option_function<std::string>(
              "--probe-every",
              [&pool](const std::string& text) {
                pool.probe_seconds = parse_probe_seconds(text, "--probe-every");
              },
              "0 for no timer, so that probes wait for a suspicion (default: 30 with replicas or "
              "a baseline to compare, or else 0)")
          ->option_text("SECONDS");
  command
      .add_option("--probe-model", pool.probe_model,
                  "The model that probes ask for, if a server has several")
      ->option_text("NAME");
  auto* baseline = command
                       .add_option("--baseline", pool.baseline_file,
                                   "Compare probes with this, from `probe --save`")
                       ->option_text("FILE");
  command
      .add_option_function<std::string>(
          "--tolerance",
          [&pool](const std::string& text) {
            pool.tolerance = parse_tolerance(text, "--tolerance");
          },
          "The least difference in probes that counts (default: 0.5)")
      ->option_text("NATS");
  auto* checks = command
                     .add_option_function<std::string>(
                         "--checks",
                         [&pool](const std::string& names) {
                           pool.checks = serving::checks_named(names).others;
                         },
                         "Also run these checks of `cled probe` on each replica")
                     ->option_text("NAME,...|all");
  command.add_option("--check-every", pool.check_seconds, "How often they run (default: 3600)")
      ->check(CLI::Range(1.0, 1e7))
      ->needs(checks)
      ->option_text("SECONDS");
  command
      .add_option_function<std::string>(
          "--verify",
          [&pool](const std::string& text) { set_verification(pool, text, "--verify"); },
          "Score this share of the tokens again, or every answer before delivery (default: 0.3% on "
          "vLLM and SGLang)")
      ->option_text("SHARE|all");
  command
      .add_flag_callback(
          "--no-probes", [&pool] { pool.sends_probes = false; }, "Never probe, not even a suspect")
      ->excludes(every, baseline, checks);
}

void add_budget_options(CLI::App& command, serving::Settings& settings) {
  add_sensitivity_options(command, settings.sensitivity);
  const auto add_model_budgets = [&settings](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const std::size_t sign = pair.rfind('=');
      if (sign == std::string::npos)
        throw Error(fmt::format("--model-budget: write \"{}\" like medical=5%", pair));
      settings.model_budgets[pair.substr(0, sign)] = {
          parse_share(pair.substr(sign + 1), "--model-budget")};
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--model-budget", add_model_budgets,
                                                     "One model's budget; may be repeated")
      ->option_text("MODEL=PERCENT");
  add_share(command, "--min-budget", settings.min_budget.share,
            "The least that X-Cled-Budget gets");
  add_share(command, "--max-budget", settings.max_budget.share, "The most that it gets");
}

void add_stream_options(CLI::App& command, serving::Settings& settings) {
  static const std::map<std::string, serving::Mode> kModes = {{"hold", serving::Mode::kHold},
                                                              {"buffer", serving::Mode::kBuffer},
                                                              {"observe", serving::Mode::kObserve}};
  command
      .add_option_function<std::string>(
          "--mode", [&settings](const std::string& name) { settings.mode = kModes.at(name); },
          "Hold back what is in doubt (default), or all of a stream, or only count")
      ->check(CLI::IsMember(kModes))
      ->option_text("hold|buffer|observe");
  add_number(command, "--hold-bytes", settings.guard.hold.bytes, 0, 1 << 16,
             "The most text that is held in the opening");
  add_duration(command, "--hold-ms", settings.guard.hold.time, 0,
               "The longest that the opening is held");
  command.add_flag_callback(
      "--no-hold-calls", [&settings] { settings.guard.hold.holds_calls = false; },
      "Stream tool calls and JSON answers as they come, though broken ones then pass");
  add_duration(command, "--keep-alive", settings.guard.keep_alive, 0,
               "Seconds between signs of life while text is held; 0 sends none");
  add_number(command, "--runaway-bytes", settings.runaway_bytes, 0, 1 << 30,
             "Cut a stream that stays certainly bad for so long; 0 never does");
  command.add_flag_callback(
      "--no-opt-out", [&settings] { settings.allows_opt_out = false; },
      "Ignore the header X-Cled-Guard: off");
}

void add_rerun_options(CLI::App& command, serving::Settings& settings) {
  command
      .add_option_function<std::string>(
          "--on-repeat",
          [&settings](const std::string& name) {
            settings.guard.rejects_repeats = name == "reject";
          },
          "What to do with a flagged answer that a re-run did not cure (default: deliver)")
      ->check(CLI::IsMember({"deliver", "reject"}))
      ->option_text("deliver|reject");
  add_share(command, "--max-reruns", settings.max_rerun_share,
            "Of requests, beyond a burst of 100 and one a second");
  add_duration(command, "--rerun-timeout", settings.guard.rerun_timeout, 1,
               "Seconds that a re-run may be silent, beyond twice the usual wait");
  command
      .add_option("--loop-temperature", settings.guard.loop_temperature,
                  "Raise a lower temperature to this when a loop is run again on the same server")
      ->check(CLI::Range(0.0, 2.0))
      ->option_text("T");
}

}  // namespace

Action define_serve(CLI::App& command) {
  command.description("Guard a model server: check each answer, and ask again for a flagged one");
  command.footer(
      R"(After a URL may come ,name=NAME ,backend=NAME ,model=NAME ,key-env=VARIABLE
,probe-key-env=VARIABLE; ,dns if its name stands for many replicas; and ,client-key for a
fallback that should get the client's own key

Examples:
  cled serve --upstream http://localhost:8000 --backend vllm
  cled serve --upstream http://gpu-1:8000 --upstream http://gpu-2:8000 --upstream http://gpu-3:8000
  cled serve --upstream http://gpu-1:8000 --fallback http://gpu-2:8000,client-key
  cled serve --upstream http://localhost:11434 --mode observe --record-sample traffic.jsonl)");
  auto arguments = std::make_shared<ServeArguments>();
  serving::Settings& settings = arguments->settings;
  add_upstream_options(command, *arguments);
  add_probe_options(command, *arguments);
  add_detector_option(command, arguments->detector);
  add_ignore_option(command, arguments->ignored);
  add_budget_options(command, settings);
  add_stream_options(command, settings);
  add_rerun_options(command, settings);
  command
      .add_option("--record-pairs", settings.pairs_file, "Append corrected answers, for `train`")
      ->option_text("FILE");
  command.add_option("--record-sample", settings.sample_file, "Append a sample, for `calibrate`")
      ->option_text("FILE");
  add_share(command, "--sample-rate", settings.sample_share, "Of requests");
  return [arguments] { return run(*arguments); };
}

}  // namespace cled::cli
