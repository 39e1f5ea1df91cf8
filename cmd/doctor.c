#include "record/doctor.h"

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/record.h"
#include "lib/base/json.h"
#include "record/record.h"

static const struct flag flag_json = {"json", 0, NULL, "write JSON"};

#if WITH_RECORD

static const char *const status_names[] = {"ok", "limited", "blocked"};

static void write_json(struct output *output, const struct diagnosis *diagnosis)
{
    json_t *checks = json_array();
    vec_each (check, &diagnosis->checks)
        json_array_append_new(checks, json_pack("{ss ss so so}", "name", check->name, "status",
                                                status_names[check->status], "detail",
                                                json_text(check->detail), "remedy",
                                                json_text(check->remedy)));
    const char *backend = diagnosis->can_record ? backend_name(diagnosis->backend) : NULL;
    AUTO(json_decref)
    json_t *whole = json_pack("{sb so so so so}", "can_record", diagnosis->can_record, "backend",
                              json_text(backend), "kernel", json_text(diagnosis->kernel),
                              "architecture", json_text(diagnosis->architecture), "checks", checks);
    json_write(output, whole);
}

static void write_row(struct output *output, const char *status, const char *name, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    output_printf(output, "%-8s %-15s %s\n", status, name, printable);
}

static void write_text(struct output *output, const struct diagnosis *diagnosis)
{
    AUTO_FREE char *kernel = text_printable(diagnosis->kernel);
    output_printf(output, "Linux %s on %s\n\n", kernel, diagnosis->architecture);
    vec_each (check, &diagnosis->checks) {
        write_row(output, status_names[check->status], check->name, check->detail);
        if (check->remedy)
            write_row(output, "", "", check->remedy);
    }
    if (diagnosis->can_record)
        output_printf(output, "\nperfport record works here, with the %s backend.\n",
                      backend_name(diagnosis->backend));
    else
        output_print(output, "\nperfport record cannot work here as things are.\n");
}

static struct error *run(struct invocation *invocation)
{
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open_text("-", &output));
    SCOPED(diagnosis_deinit)
    struct diagnosis diagnosis = doctor_examine(DEFAULT_FREQUENCY, &invocation->console->observer);
    if (flag_given(invocation, &flag_json))
        write_json(output, &diagnosis);
    else
        write_text(output, &diagnosis);
    return output_commit(output);
}

#else

static struct error *run(struct invocation *invocation)
{
    (void)invocation;
    return error_no_recorder();
}

#endif

const struct command command_doctor = {
    .name = "doctor",
    .summary = "check what this machine lets record do",
    .operands = "",
    .description =
        "Tries everything that 'perfport record' needs, without sampling, and gives the\n"
        "cause and the remedy for whatever is refused. Run it as the user, and in the\n"
        "container, that will record.\n"
        "\n"
        "  perfport doctor\n"
        "  perfport doctor --json\n",
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_json)),
    .run = run,
};
