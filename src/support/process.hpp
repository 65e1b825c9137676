#pragma once

#include "support/text.hpp"

namespace halocline {

struct ProgramCall {
  /// The program, which is looked for on the PATH, and its arguments. No shell is involved.
  Names words;
  /// NAME=VALUE for each variable; by default this process's.
  std::optional<Names> environment;
  /// The signals that ask a run to stop do not reach it.
  bool is_sheltered = false;
};

struct ProgramResult {
  /// As a shell reports it: 127 if the program could not start, and 128 more than a signal that killed it.
  int status = 0;
  /// Standard output and error together, or why it could not start.
  std::string output;
};

/// Waits for it to end. Its standard input is empty.
ProgramResult run_program(ProgramCall call);

/// NAME=VALUE for each of this process's variables.
Names own_environment();
std::string own_program();
std::string host_name();

/// `text` as one word of Bash, on one line.
std::string shell_word(std::string_view text);
std::string shell_line(const Names& words);

/// From now on SIGUSR1, SIGTERM and SIGINT only leave a note. A second SIGINT kills.
void catch_stop_signals();

/// The last of those signals that was caught, or 0.
int caught_stop_signal();
std::string signal_name(int signal);

/// Since the program started.
double process_seconds();

}  // namespace halocline
