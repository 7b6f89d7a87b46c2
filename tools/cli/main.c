// Finds the command, runs it, and turns its outcome into an exit status.
#include "tools/cli/command.h"

#include <errno.h>
#include <string.h>

// jemalloc reads this. What one thread frees another can use, and the rest goes back in a second.
const char *malloc_conf = "narenas:1,dirty_decay_ms:1000";

const Command *const all_commands[] = {
    &validate_command, &map_command,         &fold_command,      &generate_command,
    &init_command,     &publish_command,     &run_command,       &search_command,
    &totals_command,   &inspect_command,     &dead_command,      &gaps_command,
    &replay_command,   &generations_command, &verify_command,    &archive_command,
    &prune_command,    &erase_command,       &void_command,      &serve_command,
    &status_command,   &config_command,      &reference_command, NULL,
};

static void print_usage(FILE *stream) {
    fputs("opfeed keeps one searchable document for each banking operation.\n\n"
          "Usage: opfeed COMMAND [OPTION...]\n\n",
          stream);
    for (size_t i = 0; all_commands[i]; i++)
        fprintf(stream, "  %-12s %.*s\n", all_commands[i]->name,
                (int)strcspn(all_commands[i]->summary, "\n"), all_commands[i]->summary);
    fputs("\n`opfeed COMMAND --help` shows options and examples; `opfeed --version`, the version.\n"
          "Exit status: 0 done, 1 done but something was refused or found, 2 wrong usage or\n"
          "settings, 3 could not finish.\n",
          stream);
}

static const Command *find_command(const char *name) {
    for (size_t i = 0; all_commands[i]; i++)
        if (g_str_equal(name, all_commands[i]->name))
            return all_commands[i];
    return NULL;
}

static bool is_help(const char *word) {
    return g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help");
}

// Flags of settings may stand before the command. Each of them has a value.
static int command_place(int count, char **words) {
    int place = 1;
    while (place < count && *words[place] == '-')
        place += strchr(words[place], '=') ? 1 : 2;
    return place;
}

static ExitStatus dispatch(int count, char **words, GError **error) {
    if (count > 1 && g_str_equal(words[1], "--version")) {
        puts("opfeed " OPFEED_VERSION);
        return EXIT_DONE;
    }
    bool help = count > 1 && is_help(words[1]);
    int place = help ? 2 : command_place(count, words);
    if (place >= count) {
        print_usage(help ? stdout : stderr);
        return help ? EXIT_DONE : EXIT_USAGE;
    }
    const Command *command = find_command(words[place]);
    if (!command) {
        error_set(error, ERROR_USAGE, "there is no command \"%s\"; `opfeed --help` lists them",
                  words[place]);
        return EXIT_USAGE;
    }
    if (help)
        words[1] = "--help";
    memmove(words + place, words + place + 1, (size_t)(count - place) * sizeof *words);
    g_autoptr(Call) call = call_parse(command, words, error);
    if (!call)
        return EXIT_DONE;
    return command->run(call, error);
}

int main(int count, char **words) {
    g_autoptr(GError) error = NULL;
    ExitStatus status = dispatch(count, words, &error);
    bool flushed = fflush(stdout) == 0;
    if ((!flushed || ferror(stdout)) && !error)
        error_set(&error, ERROR_FAILED, "cannot write the output: %s", g_strerror(errno));
    if (!error)
        return (int)status;
    tell("opfeed: %s", error->message);
    return error_is(error, ERROR_USAGE) ? EXIT_USAGE : EXIT_UNFINISHED;
}
