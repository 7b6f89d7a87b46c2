#include "common/json.h"
#include "common/setting_table.h"
#include "tools/cli/command.h"

#include <inttypes.h>

static const char *const origins[] = {"default", "file", "environment", "flag"};

// `section` is NULL for a setting of the table.
static void print_value(const Call *call, const char *section, const char *key, const char *value,
                        SettingOrigin origin) {
    g_autoptr(GString) line = g_string_new(NULL);
    if (call_has(call, "json")) {
        g_autofree char *name = section ? g_strjoin(".", section, key, NULL) : g_strdup(key);
        json_write_member(g_string_append_c(line, '{'), "name", name);
        json_write_member(line, "value", value);
        json_write_member(line, "origin", origins[origin]);
        g_string_append_c(line, '}');
    } else {
        if (origin != FROM_DEFAULT)
            g_string_printf(line, "# from %s %s\n", origin == FROM_FLAG ? "a" : "the",
                            origins[origin]);
        g_string_append_printf(line, "%s =%s%s", key, *value ? " " : "", value);
    }
    print_line(line);
}

static void print_settings(const Call *call) {
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        g_autofree char *value = settings_without_secret(call->settings, id);
        print_value(call, NULL, setting_table[id].name, value, settings_origin(call->settings, id));
    }
    for (SectionId id = 0; id < SECTION_COUNT; id++) {
        const GPtrArray *entries = settings_section(call->settings, id);
        if (entries->len > 0 && !call_has(call, "json"))
            printf("\n[%s]\n", section_table[id].name);
        for (guint i = 0; i < entries->len; i++) {
            const SettingEntry *entry = entries->pdata[i];
            bool secret = id == SECTION_RDKAFKA && settings_property_is_secret(entry->key);
            print_value(call, section_table[id].name, entry->key, secret ? "***" : entry->value,
                        entry->origin);
        }
    }
}

static void print_reference(void) {
    puts("| Setting | Default | Meaning |\n|---|---|---|");
    for (const Setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        const char *quote = *setting->fallback ? "`" : "";
        printf("| `%s` | %s%s%s | %s", setting->name, quote, setting->fallback, quote,
               setting->help);
        if (setting->type == TAKES_INTEGER)
            printf(" (%" PRId64 " to %" PRId64 ")", setting->least, setting->most);
        puts(" |");
    }
    for (SectionId id = 0; id < SECTION_COUNT; id++)
        printf("| `[%s]` | | %s |\n", section_table[id].name, section_table[id].help);
}

static ExitStatus run(const Call *call, G_GNUC_UNUSED GError **error) {
    if (call_has(call, "reference"))
        print_reference();
    else
        print_settings(call);
    return EXIT_DONE;
}

const Command config_command = {
    .name = "config",
    .summary = "Check the settings and print them, without secrets.\n"
               "A flag comes before the environment, and that before the file.",
    .examples = "  opfeed config --config /etc/opfeed.ini\n"
                "  OPFEED_RUN_LINGER_MS=50 opfeed config --json",
    .options =
        (const Option[]){
            {.name = "json", .help = "Print a JSON line for each: name, value and origin"},
            {.name = "reference", .help = "Print what each setting means, as a Markdown table"},
            {0}},
    .run = run,
};
